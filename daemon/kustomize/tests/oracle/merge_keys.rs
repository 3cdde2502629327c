//! The table of merge keys comes from the schema inside the real kustomize. `PHASEGATE_BLESS=1` writes it anew.
//!
//! No command prints that schema. The binary holds it as gzipped protobuf, in gnostic's `OpenAPIv2.proto`.

use std::io::Read;
use std::{env, fs};

use flate2::read::GzDecoder;
use phasegate_manifest::patch::Schema;
use phasegate_manifest::yaml::{self, Dialect};
use serde_json::{Value, json};

const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\xff";
/// `swagger: "2.0"`.
const DOCUMENT_START: &[u8] = b"\n\x032.0";

fn embedded_document() -> Vec<u8> {
    let program =
        fs::read(phasegate_rig::optional_program("kustomize").expect("tests/run installs it")).unwrap();
    let starts =
        (0..program.len()).filter(|at| program[*at] == 0x1f && program[*at..].starts_with(GZIP_HEADER));
    let mut assets = starts.filter_map(|at| {
        let mut asset = Vec::new();
        GzDecoder::new(&program[at..]).read_to_end(&mut asset).ok().map(|_| asset)
    });
    assets.find(|asset| asset.starts_with(DOCUMENT_START)).expect("kustomize embeds an OpenAPI document")
}

fn varint(bytes: &mut &[u8]) -> usize {
    let (digits, rest) = bytes.split_at(bytes.iter().position(|byte| *byte < 0x80).unwrap() + 1);
    *bytes = rest;
    digits.iter().rev().fold(0, |number, digit| number << 7 | usize::from(digit & 0x7f))
}

/// The strings or messages in one field of a message.
fn fields(mut message: &[u8], number: usize) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let length = match tag & 7 {
            0 => {
                varint(&mut message);
                continue;
            }
            1 => 8,
            2 => varint(&mut message),
            other => panic!("the schema has no field of wire type {other}"),
        };
        let content = message.split_off(..length).unwrap();
        found.extend((tag >> 3 == number).then_some(content));
    }
    found
}

/// What lies at the end of some field numbers. It is empty if a field is absent.
fn at<'a>(message: &'a [u8], path: &[usize]) -> &'a [u8] {
    path.iter().fold(message, |message, number| fields(message, *number).pop().unwrap_or_default())
}

fn text<'a>(message: &'a [u8], path: &[usize]) -> &'a str {
    str::from_utf8(at(message, path)).unwrap()
}

fn named_schemas(message: &[u8]) -> Value {
    fields(message, 1).into_iter().map(|named| (text(named, &[1]), schema(at(named, &[2])))).collect()
}

fn schema(message: &[u8]) -> Value {
    let mut json = json!({"type": text(message, &[22, 1]), "properties": named_schemas(at(message, &[25]))});
    if let reference @ [_, ..] = at(message, &[1]) {
        json["$ref"] = str::from_utf8(reference).unwrap().into();
    }
    for (key, number) in [("additionalProperties", 21), ("items", 23)] {
        if let inner @ [_, ..] = at(message, &[number, 1]) {
            json[key] = schema(inner);
        }
    }
    for extension in fields(message, 31) {
        let mut parsed = yaml::parse("schema", text(extension, &[2, 2]), Dialect::Spec).unwrap();
        json[text(extension, &[1])] = parsed.documents.remove(0).value;
    }
    json
}

#[test]
fn the_merge_keys_are_those_of_the_schema_that_kustomize_carries() {
    let mut table = Schema::default();
    table.add_definitions(&named_schemas(at(&embedded_document(), &[9])));
    table.prune();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/merge-keys.txt");
    if env::var_os("PHASEGATE_BLESS").is_some() {
        fs::write(path, table.to_string()).unwrap();
    }
    let is_same = fs::read_to_string(path).unwrap() == table.to_string();
    assert!(is_same, "merge-keys.txt is not kustomize's; run this test with PHASEGATE_BLESS=1");
}
