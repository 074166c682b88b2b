"""The course chapters. Each module is one exercise, to be read from top to bottom.

`pca_flow(components=3)` runs a chapter as a tracked flow, and `CHAPTERS["pca"].work_through()`
computes it with no server and no files. A notebook shows either result as the chapter's page.
"""

from foldwise.flows.chapters import (
    kmeans,
    knn,
    linear,
    logistic,
    nonlinear,
    pca,
    regularization,
    svm,
)
from foldwise.flows.chapters.running import chapter_flow

_MODULES = (linear, nonlinear, logistic, pca, knn, kmeans, svm, regularization)
CHAPTERS = {module.CHAPTER.name: module.CHAPTER for module in _MODULES}
FLOWS = {name: chapter_flow(chapter) for name, chapter in CHAPTERS.items()}

linear_flow = FLOWS["linear"]
nonlinear_flow = FLOWS["nonlinear"]
logistic_flow = FLOWS["logistic"]
pca_flow = FLOWS["pca"]
knn_flow = FLOWS["knn"]
kmeans_flow = FLOWS["kmeans"]
svm_flow = FLOWS["svm"]
regularization_flow = FLOWS["regularization"]
