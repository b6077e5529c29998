//! What each op calls its operands and results.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::model::Label;

const TABLE: &str = include_str!("../../../assets/onnx/operands.txt");

pub struct Signature {
    pub op_type: &'static str,
    /// The opset that brought the op in, where that is after 7.
    pub since: Option<i64>,
    pub inputs: Vec<&'static str>,
    pub outputs: Vec<&'static str>,
}

type Signatures = FxHashMap<&'static str, FxHashMap<&'static str, Signature>>;

static SIGNATURES: LazyLock<Signatures> = LazyLock::new(|| {
    let mut signatures = Signatures::default();
    let mut domain = "";
    for line in TABLE.lines().filter(|line| !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            domain = heading.trim_end_matches(']');
        }
        let Some((ops, operands)) = line.split_once(':') else { continue };
        let (inputs, outputs) = operands.split_once('>').unwrap_or_default();
        for op in ops.split_whitespace() {
            let (op_type, since) = op.split_once('@').unwrap_or((op, ""));
            let [inputs, outputs] = [inputs, outputs].map(|roles| roles.split_whitespace().collect());
            let signature = Signature { op_type, since: since.parse().ok(), inputs, outputs };
            signatures.entry(domain).or_default().insert(op_type, signature);
        }
    }
    signatures
});

pub fn signature(domain: &str, op_type: &str) -> Option<&'static Signature> {
    SIGNATURES.get(domain)?.get(op_type)
}

/// The role of one slot. Slots of a repeated role, and those with no known role, are numbered.
pub fn role(roles: &[&'static str], slot: usize, fallback: &str) -> Label {
    match roles.last().and_then(|last| last.strip_suffix('*')) {
        Some(repeated) if slot + 1 >= roles.len() => format!("{repeated} {}", slot + 1 - roles.len()).into(),
        _ => roles.get(slot).map_or_else(|| format!("{fallback} {slot}").into(), |&role| role.into()),
    }
}
