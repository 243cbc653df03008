from streams.readers import read_events
from streams.simulation.organisation import write_organisation
from streams.simulation.organisation.timeline import FIRST_DAY


def sample_log(folder, learners, seed):
    """The simulated company as plain events, with its catalogue dated before all else."""
    read = (one for file in write_organisation(folder, learners, seed) for one in read_events(file))
    log = [e.model_dump(mode="json", exclude_unset=True) | {"type": e.type} for e in read]
    early = {"at": f"{FIRST_DAY}T00:00:00Z"}
    return [event | early if event["type"] == "training.upserted" else event for event in log]
