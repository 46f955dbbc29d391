"""The outside code of an experiment, as it was when the experiment began."""

from pydantic import TypeAdapter

from kmexp.experiments.storage.database import reading, writing
from kmexp.methods.portable.gathering import PortableCode

_CODE = TypeAdapter(PortableCode)


def keep_code(experiment_id: str, code: PortableCode) -> None:
    with writing() as connection:
        connection.execute("INSERT INTO code VALUES (?, ?)", [experiment_id, _CODE.dump_json(code).decode()])


def kept_code(experiment_id: str) -> PortableCode | None:
    with reading() as connection:
        found = connection.execute("SELECT content FROM code WHERE experiment = ?", [experiment_id]).fetchone()
    return None if found is None else _CODE.validate_json(found[0])
