//! The names of PIR's positional operands and results, and the ProgramDesc op that each op corresponds to.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::model::Label;

pub struct Signature {
    /// The name that the lowering knows the op by.
    pub lowered_as: &'static str,
    inputs: Vec<&'static str>,
    outputs: Vec<&'static str>,
}

static SIGNATURES: LazyLock<FxHashMap<&str, Signature>> = LazyLock::new(|| {
    let lines = include_str!("../../../../assets/paddle/pir-ops.txt").lines().filter(|line| !line.starts_with('#'));
    let mut signatures = FxHashMap::default();
    for (names, roles) in lines.filter_map(|line| line.split_once(':')) {
        let (inputs, outputs) = roles.split_once("->").unwrap_or((roles, "out"));
        for name in names.split_whitespace() {
            let (name, lowered_as) = name.split_once('=').unwrap_or((name, name));
            let (inputs, outputs) = (inputs.split_whitespace().collect(), outputs.split_whitespace().collect());
            signatures.insert(name, Signature { lowered_as, inputs, outputs });
        }
    }
    signatures
});

/// `name` has no dialect. An in-place op, whose name ends in `_`, has the signature of the plain one.
pub fn of(name: &str) -> Option<&'static Signature> {
    SIGNATURES.get(name.trim_end_matches('_'))
}

pub fn input_role(name: &str, position: usize) -> Label {
    role(of(name).map_or(&["x", "y"], |signature| &signature.inputs), position, "input")
}

pub fn output_role(name: &str, position: usize) -> Label {
    role(of(name).map_or(&["out"], |signature| &signature.outputs), position, "output")
}

fn role(roles: &[&'static str], position: usize, generic: &str) -> Label {
    roles.get(position).map_or_else(|| format!("{generic} {position}").into(), |&role| role.into())
}
