from kmexp.ui.common import frame
from kmexp.ui.segments import forms

LEAD = "Group your customers or baskets, see what sets each group apart, and take the result with you."

with frame.page("Segments", LEAD):
    if shown := forms.current_segments():
        from kmexp.ui.segments import views  # it loads the kernels, which the empty page does without

        views.show(shown)
