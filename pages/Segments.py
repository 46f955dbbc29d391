from kmexp.ui.common import frame
from kmexp.ui.segments import segment_form

with frame.page(
    "Segments", "Group your customers or baskets, see what sets each group apart, and take the result with you."
):
    if work := segment_form.current_work():
        from kmexp.ui.segments import segment_views  # it loads the kernels, which the empty page does without

        segment_views.show(work)
