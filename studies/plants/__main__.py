"""Hold the untuned presets against LQR and PI control: python -m studies.plants"""

from studies.bench import run_study

from .ablation import ablation
from .black_boxes import current_control, gymnasium_tasks
from .page import publish
from .regulation import regulation, wide

if __name__ == "__main__":
    parts = {
        "regulation": regulation,
        "wide": wide,
        "gymnasium": gymnasium_tasks,
        "motor": current_control,
        "ablation": ablation,
    }
    run_study("plants", parts, publish)
