"""Estimators and scores as users write them.

They are apart from the tests because a run copies the file that defines them, with all that it imports.
"""

import numpy as np
from sklearn import cluster
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.metrics import fowlkes_mallows_score
from sklearn.mixture import GaussianMixture


class WrappedMixture:
    def __init__(self, n_components=1, random_state=None):
        self.n_components, self.random_state = n_components, random_state

    def fit(self, X, y=None):
        self.labels_ = GaussianMixture(self.n_components, random_state=self.random_state).fit_predict(X)


class Projected:
    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit_predict(self, X):
        return cluster.DBSCAN().fit_predict(PCA(self.n_components).fit_transform(X))


class Wrapper(BaseEstimator):
    def __init__(self, inner=None, before=None):
        self.inner, self.before = inner, before

    def fit(self, X):
        self.labels_ = self.inner.fit_predict(X)


class Renaming:
    def __init__(self, n_clusters=2):
        self._count = n_clusters

    def fit(self, X):
        self.labels_ = np.arange(len(X)) % self._count


class OnFirstColumn(GaussianMixture):
    def fit(self, X):
        self.labels_ = self.fit_predict(X[:, :1])


class Fussy(cluster.KMeans):
    """It gives up in about a third of its runs when it is told to be fussy."""

    def __init__(self, n_clusters=8, random_state=None, fussy=False):
        super().__init__(n_clusters, random_state=random_state, n_init=1)
        self.fussy = fussy

    def fit(self, X):
        if self.fussy and self.random_state % 3 == 0:
            raise RuntimeError("gave up")
        return super().fit(X)


class Averager:
    def fit(self, X):
        self.mean_ = X.mean()


def first_rows(X, k, random_state, skip=0):
    return X[skip : skip + k]


def first_label(X, labels, truth):
    return labels[0]


def agreement(X, labels, truth):
    return fowlkes_mallows_score(truth, labels)


def has_truth(X, labels, truth):
    X[:] = 0  # which must not reach the next fit
    return truth is not None


def broken(X, labels, truth):
    raise ZeroDivisionError("by zero")


def infinite(X, labels, truth):
    return np.inf


def first_share(X, labels, truth):
    return np.mean(labels == labels[0])


def huge_first_share(X, labels, truth):
    return 1e50 * first_share(X, labels, truth)
