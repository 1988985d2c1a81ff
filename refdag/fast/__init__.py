"""The reference's answers, sooner: the default route.

Nothing here is trusted. In fitting it only proposes α and a bias, which the reference
then judges. In predicting it is held to the reference by an error bound and by tests.
"""
