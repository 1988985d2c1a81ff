"""The paper as running code: what `solver="textbook"` fits and predicts with.

J. C. Platt, N. Cristianini and J. Shawe-Taylor, "Large Margin DAGs for Multiclass
Classification", NIPS 12, 547-553, 2000. Read the modules in this order.

    module        the paper's                                       where
    ------        -----------                                       -----
    ddag          Definition 1: the Decision DAG, as a graph        walk
                  its equivalent list (Section 2)                   strike_out
                  the evaluation path                               Walk
    kernels       Gaussian and polynomial kernels (Section 5)       Gaussian, Polynomial
    certificate   one binary SVM, and the proof that it is optimal  Problem, examine
    dual          its quadratic program, solved by CVXOPT           dual_qp, solve
    node          the ij-node, and its margin γ (Section 3)         Node, Node.margin
    train         the machines of DAGSVM and of 1-v-r (Section 4)   train
    model         a node's output; kernel evaluations (Table 1)     Model
    voting        DAGSVM's decision (Section 4)                     Dag
                  Max Wins and the AND gate (Section 1)             MaxWins, AndGate
                  the decision of 1-v-r (Section 1)                 Largest
    theorems      Theorems 1 and 2, D′, the j-nodes, ε_j            margin_bound

The paper's symbols are kept: N classes, m training rows, y = ±1, multipliers α.
`Floats`, `Ints` and `Bools` are NumPy arrays, and `Points` has one point a row.
"""
