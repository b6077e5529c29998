//! PIR files that other JSON tools have written again.

use regex::Regex;
use serde_json::Value;

use super::*;

fn original() -> String {
    fs::read_to_string(fixture("paddle/pir/model.json")).unwrap()
}

fn dump(text: &str) -> Value {
    let folder = TempDir::new().unwrap();
    fs::copy(fixture("paddle/pir/model.pdiparams"), folder.path().join("model.pdiparams")).unwrap();
    let mut json = Vec::new();
    opscope::report::dump(&open(put(&folder, "model.json", text)).unwrap(), &mut json).unwrap();
    serde_json::from_slice::<Value>(&json).unwrap()["graphs"].take()
}

#[test]
fn the_order_of_keys_does_not_matter() {
    let file: Value = serde_json::from_str(&original()).unwrap();
    let reversed = format!(r#"{{"program":{},"base_code":{}}}"#, file["program"], file["base_code"]);
    assert_eq!(dump(&reversed), dump(&original()));
}

#[test]
fn whole_numbers_may_have_a_point() {
    let pointed = Regex::new(r"([:,\[]-?\d+)\b([,\]}])").unwrap().replace_all(&original(), "$1.0$2").into_owned();
    assert_eq!(dump(&pointed), dump(&original()));
}

#[test]
fn text_in_place_of_a_number_is_named_with_its_place() {
    let folder = TempDir::new().unwrap();
    let analysis = open(put(&folder, "model.json", original().replace(r#"{"%":12}"#, r#"{"%":"12"}"#))).unwrap();
    let message = &analysis.findings[0].message;
    assert!(message.contains(r#""12" stands where a whole number should, in the op that ends at line 1"#), "{message}");
}
