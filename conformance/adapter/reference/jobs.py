"""The `jobs` profile. A job's ticket is its directory."""

from corteza_ref import Job

from .host import Host, Message, may_fail


@may_fail(OSError)
def create_job(host: Host, command: Message) -> Message:
    parent = host.turns[command["turn"]].ref if "turn" in command else None
    host.jobs[command["job"]] = job = Job.create(command["dir"], command["task"], role=command["role"], parent=parent)
    return {"job_id": job.id, "ticket": str(job.directory)}


def take_job(host: Host, command: Message) -> None:
    host.jobs[command["job"]] = Job(command["ticket"])


@may_fail(OSError)
def commit_approval(host: Host, command: Message) -> None:
    host.jobs[command["job"]].commit_approval(command["approval_request"], command["approved"])


def monitor_verdict(host: Host, command: Message) -> None:
    host.writers[command["writer"]].monitor_verdict(
        command["approval_request"],
        command["verdict"],
        turns=[host.turns[handle].result for handle in command["turns"]],
        job_id=host.jobs[command["job"]].id,
    )


def settle_job(host: Host, command: Message) -> Message:
    job = host.jobs[command["job"]]
    job.settle(command["status"], turns=[host.turns[handle].result for handle in command["turns"]])
    return {"outcome": str(job.directory / "outcome.json")}


def recover_job(host: Host, command: Message) -> Message:
    job = host.jobs[command["job"]]
    job.recover()
    return {"outcome": str(job.directory / "outcome.json")}
