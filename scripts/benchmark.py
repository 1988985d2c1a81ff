"""Time refdag against SVC and scikit-learn-intelex. See docs/benchmark.md."""

from refdag.experiments.benchmark import main

if __name__ == "__main__":
    main()
