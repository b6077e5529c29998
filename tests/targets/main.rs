//! Target data, and the rules that read it.

mod backends;
mod build;
mod data;
mod files;
mod masks;
mod rules;
#[allow(dead_code, reason = "shared with the core tests, which use all of it")]
#[path = "../core/sketch.rs"]
mod sketch;

use std::sync::Arc;

use opscope::analysis::{Analysis, Options};
use opscope::model::Model;
use opscope::report;

const RULES: [&str; 7] = [
    "broadcast-target",
    "reduce-axis-target",
    "unsupported-op",
    "rank-limit",
    "precision-risk",
    "converter-crash",
    "version-skew",
];

/// With only the target rules on. An empty `target` is the default.
fn analyse(model: &Arc<Model>, target: &str) -> Analysis {
    let others = opscope::checks::RULES.iter().map(|rule| rule.name).filter(|name| !RULES.contains(name));
    let target = (!target.is_empty()).then(|| target.to_owned());
    Analysis::new(model.clone(), Options { target, allowed: others.map(Into::into).collect(), ..Options::default() })
        .unwrap()
}

/// The findings as `check` prints them. The snapshot's name starts with the rule that must fire.
#[track_caller]
fn fires(name: &str, model: &Arc<Model>, target: &str) {
    let analysis = analyse(model, target);
    assert!(analysis.findings.iter().any(|finding| name.starts_with(finding.rule.name)), "{:#?}", analysis.findings);
    insta::assert_snapshot!(name, anstream::adapter::strip_str(&report::findings_text(&analysis)).to_string());
}

#[track_caller]
fn silent(model: &Arc<Model>, target: &str) {
    let messages: Vec<_> = analyse(model, target).findings.into_iter().map(|finding| finding.message).collect();
    assert!(messages.is_empty(), "{messages:#?}");
}
