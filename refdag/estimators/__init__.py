"""The classes that users fit. They hold parameters and one immutable `Model`."""
