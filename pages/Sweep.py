from kmexp.ui.common import frame
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.experiments import sweep

LEAD = (
    "Find out where each algorithm wins. Start from a question, or fill in the form: every combination is run. "
    "Numbers take lists and ranges, such as `4, 8`, `2..10`, `2..20:2` or `0.25..4*2`."
)

with frame.page("Sweep", LEAD):
    sweep.starting_points()
    errors = FieldErrors()
    sweep.start_row(sweep.form(errors), errors)
