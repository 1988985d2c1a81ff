"""The paper's data sets and protocol, and the measurements that the docs quote."""
