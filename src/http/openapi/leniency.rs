//! What the readers accept, where no Rust type can say it.

use serde_json::{Value, json};

use crate::domain::limits::ID_BYTES;
use crate::domain::time::LATEST;

/// RFC 3339, and Unix seconds, milliseconds or microseconds.
const TIME_PATTERN: &str = concat!(
    "^((19[7-9][1-9]|19[89]0|20[0-9]{2})-",
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    "|(19(7[26]|8[048]|9[26])|20([02468][048]|[13579][26]))-02-29)",
    "[Tt ]([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?",
    "([Zz]|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$",
    "|^([1-9][0-9]{8}|[1-3][0-9]{9})([0-9]{3}){0,2}([.][0-9]+)?$",
);

pub fn describe(schemas: &mut Value) {
    let text = json!({"type": ["string", "number"], "minLength": 1, "maxLength": ID_BYTES});
    extend(&mut schemas["Id"], text);
    extend(&mut schemas["Name"], json!({"type": ["string", "number"]}));
    let or_blank = format!("{TIME_PATTERN}|^$");
    extend(&mut schemas["TimeText"], json!({"type": "string", "pattern": or_blank}));
    let unix = [1e-3, 1.0, 1e3].map(|per_milli| {
        let (first, end) = (1e11 * per_milli, (LATEST + 1) as f64 * per_milli);
        json!({"type": "number", "minimum": first, "exclusiveMaximum": end})
    });
    let [seconds, millis, micros] = unix;
    let text = json!({"$ref": "#/components/schemas/TimeText"});
    extend(&mut schemas["Time"], json!({"anyOf": [text, seconds, millis, micros]}));

    // A configuration refuses other keys, but a listed segment has its id and site beside these.
    schemas["Segment"]["additionalProperties"] = true.into();

    let listed = "Any other value gets a 200 too, and what is wrong with it is listed in rejected.";
    tolerate(&mut schemas["Events"], json!({}), listed);
    let frame = json!({"type": ["object", "array"], "properties": {"batch": {"type": "array"}}});
    tolerate(&mut schemas["Messages"], frame, listed);
    let id = json!({"type": ["string", "number"]});
    let frame = json!({"type": "object", "required": ["id"], "properties": {"id": id}});
    let passed_over = "An id of the wrong type is passed over; such a consent signal refuses.";
    tolerate(&mut schemas["BidRequest"], frame, passed_over);
}

/// Keeps only the schema's description, and adds `keywords`.
fn extend(schema: &mut Value, mut keywords: Value) {
    keywords["description"] = schema["description"].take();
    *schema = keywords;
}

/// Says that a body within `frame` is answered even if it has none of the schema's shapes.
fn tolerate(schema: &mut Value, mut frame: Value, consequence: &str) {
    let mut shapes = schema["oneOf"].as_array().cloned().unwrap_or_else(|| vec![schema.clone()]);
    shapes.push(json!({"description": consequence}));
    frame["anyOf"] = shapes.into();
    extend(schema, frame);
}
