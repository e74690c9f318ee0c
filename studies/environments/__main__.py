"""What LAC reaches on the further environments: python -m studies.environments"""

from studies.bench import run_study

from .learning import learning
from .page import publish, speed

if __name__ == "__main__":
    run_study("environments", {"learning": learning, "speed": speed}, publish)
