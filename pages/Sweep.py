from kmexp.ui.common import frame
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.experiments import sweep

LEAD = (
    "A sweep runs every combination of the settings below, to show where each algorithm wins. Start from a question, "
    "or fill in the form. A number can be a list, such as `4, 8`, or a range, such as `2..10`."
)

with frame.page("Sweep", LEAD):
    sweep.starting_points()
    errors = FieldErrors()
    sweep.start_row(sweep.form(errors), errors)
