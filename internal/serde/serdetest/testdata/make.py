"""Writes samples.json with real serializers. Run it in this folder, with the jars of Kafka 4.4.0 that `make test` has fetched:

    pip install -r requirements.txt
    CLASSPATH="$HOME/.cache/tidemark/kafka-4.4.0/*" python make.py
"""

import base64
import datetime as dt
import gzip
import json
import pathlib
import subprocess
import uuid
from decimal import Decimal

import grpc_tools.protoc
import msgpack
from confluent_kafka import schema_registry as sr
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2
from google.type import date_pb2, money_pb2

NEW_YEAR = dt.datetime(2026, 1, 1, tzinfo=dt.timezone.utc)
schemas, records = [], {}


def b64(data):
    return base64.b64encode(data).decode()


def plain(name, data):
    records[name] = {"value": b64(data)}


class Registry(sr.SchemaRegistryClient):
    """Hands out ids, and notes each schema as a registry would serve it."""

    def register_schema_full_response(self, subject, schema, *args, **kwargs):
        text = pathlib.Path("shop.proto").read_text() if schema.schema_type == "PROTOBUF" else schema.schema_str
        if not any(s["schema"] == text for s in schemas):
            guid = str(uuid.uuid5(uuid.NAMESPACE_OID, text))
            schemas.append({"id": 101 + len(schemas), "guid": guid, "schemaType": schema.schema_type, "schema": text})
        s = next(s for s in schemas if s["schema"] == text)
        return sr.RegisteredSchema(schema_id=s["id"], guid=s["guid"], schema=schema, subject=subject, version=1)


registry = Registry({"url": "http://127.0.0.1:1"})  # which is never asked


def framed(name, serializer, value, key_serializer=None, key=None):
    headers, record = [], {}
    if key_serializer:
        record["key"] = b64(key_serializer(key, SerializationContext("t", MessageField.KEY, headers)))
    record["value"] = b64(serializer(value, SerializationContext("t", MessageField.VALUE, headers)))
    records[name] = record | {"headers": [{"key": b64(k.encode()), "value": b64(v)} for k, v in headers]}


PREFIX = {"subject.name.strategy": sr.topic_subject_name_strategy}
HEADER = PREFIX | {"schema.id.serializer": sr.header_schema_id_serializer}


def record_of(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def avro(schema, conf=PREFIX):
    return AvroSerializer(registry, json.dumps(schema), conf=conf)


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name, **more}


# Avro

money = logical("bytes", "decimal", precision=9, scale=2)
framed("avro-logical", avro(record_of(
    "shop.Row", total=money, refund=money, small=logical("fixed", "decimal", name="Rate", size=8, precision=18, scale=6),
    day=logical("int", "date"), at=logical("long", "timestamp-millis"), local=logical("long", "local-timestamp-micros"),
    opens=logical("int", "time-millis"), never=logical("long", "timestamp-millis"), id=logical("string", "uuid"),
)), {
    "total": Decimal("40.50"), "refund": Decimal("-0.05"), "small": Decimal("0.000000"), "day": dt.date(2026, 3, 1), "at": NEW_YEAR,
    "local": dt.datetime(2026, 3, 1, 9, 30, 0, 250000), "opens": dt.time(9, 30), "never": 2**63 - 1, "id": uuid.UUID(int=1),
})

events = avro(record_of(
    "shop.Event", event=["null", record_of("Paid", id="long"), record_of("Refunded", id="long")],
    note=["null", "string"], last=["null", "Paid"],
))
framed("avro-union", events, {"event": ("shop.Refunded", {"id": 2**53 + 1}), "note": "Müller & <Co>", "last": {"id": 1}})

order = record_of(
    "shop.Order", id="long", customer="string", status={"type": "enum", "name": "Status", "symbols": ["CREATED", "PAID"]}, total=money,
    placed=logical("long", "timestamp-millis"), lines={"type": "array", "items": record_of("Line", sku="string", quantity="int")},
    tags={"type": "map", "values": "double"}, note=["null", "string"],
)
ORDER = {
    "id": 1204, "customer": "cust-42", "status": "PAID", "total": Decimal("40.50"), "placed": NEW_YEAR,
    "lines": [{"sku": "A1", "quantity": 2}, {"sku": "B7", "quantity": 1}], "tags": {"weight": 1.5}, "note": "front desk",
}
framed("avro-order", avro(order), ORDER)
framed("avro-header", avro(record_of("Note", text="string"), HEADER), {"text": "hi"}, avro(record_of("Id", id="long"), HEADER), {"id": 7})

# fastavro refuses such defaults, which Java's producers register. Defaults leave the bytes as they are, so they are added afterwards.
loose = record_of("Loose", name="string", count="int", tags={"type": "array", "items": "string"}, default="boolean")
framed("avro-bad-defaults", avro(loose), {"name": "a", "count": 3, "tags": ["x"], "default": True})
for field, default in zip(loose["fields"], [None, "", {}, "false"]):
    field["default"] = default
schemas[-1]["schema"] = json.dumps(loose)

# Protobuf


def compile_shop():
    """Compiles shop.proto against the client's own copies of the files that are built into a registry."""
    imports = descriptor_pb2.FileDescriptorSet()
    for module in meta_pb2, decimal_pb2, date_pb2, money_pb2, any_pb2, timestamp_pb2, descriptor_pb2:
        module.DESCRIPTOR.CopyToProto(imports.file.add())
    scratch = pathlib.Path("scratch.desc")
    scratch.write_bytes(imports.SerializeToString())
    failed = grpc_tools.protoc.main(["protoc", "-I.", f"--descriptor_set_in={scratch}", f"--descriptor_set_out={scratch}", "shop.proto"])
    compiled = scratch.read_bytes()
    scratch.unlink()
    assert not failed
    return compiled


descriptor_set = compile_shop()
shop = descriptor_pool.Default().AddSerializedFile(descriptor_pb2.FileDescriptorSet.FromString(descriptor_set).file[0].SerializeToString())
Key, Order = (message_factory.GetMessageClass(shop.message_types_by_name[name]) for name in ("Key", "Order"))


def protobuf(message, conf=PREFIX):
    return ProtobufSerializer(message, registry, conf)


full = Order(
    id=1204, total={"value": (4050).to_bytes(2, "big"), "precision": 4, "scale": 2}, due={"year": 2026, "month": 3, "day": 1},
    fee={"currency_code": "EUR", "units": 3}, placed=NEW_YEAR, lines=ORDER["lines"], note="front desk",
)
framed("protobuf-order", protobuf(Order), full)
plain("protobuf-plain", full.SerializeToString())
framed("protobuf-header", protobuf(Order.Line, HEADER), Order.Line(sku="A1"), protobuf(Key, HEADER), Key())

known, unknown = Order(id=1, note="after"), Order(id=2, note="after", placed={"seconds": 2**63 - 1})
known.extra.Pack(Key(id=7))
unknown.extra.Pack(Order(id=5, lines=ORDER["lines"], note="coupon"))
unknown.extra.type_url = "type.googleapis.com/other.Coupon"
framed("protobuf-any", protobuf(Order), known)
framed("protobuf-unknown-any", protobuf(Order), unknown)

# The rest

framed("json-header", JSONSerializer('{"title": "Any", "type": "object"}', registry, conf=HEADER), {"n": 1})
plain("msgpack", msgpack.packb({
    "id": 2**64 - 1, "name": "Müller", "total": 40.5, 7: [None, True, -1], "at": msgpack.Timestamp.from_datetime(NEW_YEAR),
    "blob": b"\xff\x00", "own": msgpack.ExtType(5, b"abc"),
}))
flat = ORDER | {"total": 40.5, "placed": NEW_YEAR.isoformat()}
plain("msgpack-order", msgpack.packb(flat))
plain("gzip-order", gzip.compress(json.dumps(flat).encode(), mtime=0))
plain("gzip-msgpack", gzip.compress(msgpack.packb({"id": 7}), mtime=0))
plain("gzip-avro", gzip.compress(base64.b64decode(records["avro-bad-defaults"]["value"]), mtime=0))
plain("uuid", uuid.UUID("3f2a9c10-7b1e-4c55-9a0d-5e6f70819203").bytes)
plain("utf-16", '{"name":"Müller"}'.encode("utf-16"))
for line in subprocess.check_output(["java", "Keys.java"], text=True).splitlines():
    name, data = line.split()
    plain(name, bytes.fromhex(data))

samples = {"schemas": schemas, "records": records, "descriptorSet": b64(descriptor_set)}
pathlib.Path("samples.json").write_text(json.dumps(samples, indent=1) + "\n")
