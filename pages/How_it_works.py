import streamlit as st

from kmexp.reports.lessons import losses_chart
from kmexp.ui.common import elements, frame
from kmexp.ui.experiments import lessons

LEAD = (
    "K-means repeats two steps: give each row to its nearest centre, then move each centre to the middle of its rows."
)

STANDARD = r"""
**standard** counts the squared distance, so a centre is the plain mean of its rows.

$$\text{loss} = \lVert x - c \rVert^2 \qquad c \leftarrow \dfrac{1}{n}\sum_j x_j$$
"""
IMPROVED = r"""
**improved** counts a loss that never passes 1, so far rows weigh little in the mean.

$$\text{loss} = 1 - w, \; w = e^{-\beta \|x - c\|^2} \qquad c \leftarrow \dfrac{\sum_j w_j x_j}{\sum_j w_j}$$
"""
TWO_TIMES = """
Time is **iterations × the cost of an iteration**. The first belongs to the method, and the second largely to the
program. Tuning helps standard more, because it can skip the rows that keep their cluster, while improved must weigh
every row again. So the **plain time** puts both in one textbook loop, and speaks of the methods. The **runtime** has
each at its fastest, and is what you wait for here. A fit that stops early with worse clusters has not won either.
"""
GOOD = """
**Strengths**
- It finds round clusters of similar size and spread.
- It copes with large data, since an iteration takes time in proportion to the rows.
- Its results can be explained, since each cluster has a typical row.
- It cuts data with no gaps into workable slices, which is what customer segments often are.
"""
BAD = """
**Weaknesses**
- It misses curved, long or nested shapes, whatever the loss.
- It cannot tell you k. It finds k clusters even where there are none.
- It is misled by columns in different units, unless they are scaled.
- It is misled by outliers and poor starts. The bounded loss alone does not cure this, because a centre that starts
  on an outlier can stay there. **robust** takes its scale from the data, and moves such centres elsewhere.
"""

with frame.page("How it works", LEAD):
    playground = st.container()
    elements.heading("The two losses")
    st.markdown("A *loss* is what a row costs for lying far from its centre. K-means makes the total loss small.")
    for column, text in zip(st.columns(2), (STANDARD, IMPROVED), strict=True):
        column.markdown(text)
    elements.chart(losses_chart(), "losses")
    st.caption(
        "Both losses rise with distance, so both give each row to the same centre. As β nears 0, improved becomes "
        "standard. The automatic β is 1 over the median squared distance from the data's median."
    )
    elements.heading("Why there are two times")
    st.markdown(TWO_TIMES)
    elements.heading("What k-means is good and bad at")
    for column, text in zip(st.columns(2), (GOOD, BAD), strict=True):
        column.markdown(text)
    with playground:  # last, so that the text is there while the kernels load
        lessons.playground()
