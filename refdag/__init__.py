from refdag.ddag import DDAG
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, MaxWinsSVM
from refdag.qp.binary import certify, solve
