//! Takes a file through all that the product does with one. The fuzz target in `fuzz/` runs this too.

use std::path::Path;
use std::sync::Arc;

use opscope::analysis::{Analysis, Options};
use opscope::cost::Costs;
use opscope::scene::{Marks, Scene, View};
use opscope::weights::{self, TO_THE_END};
use opscope::{export, report};

/// Whether the file gave a graph. Panics where the product does, or where it reports a fault without words.
pub fn exercise(path: &Path) -> bool {
    let analysis = match Analysis::open(path, Options::default()) {
        Ok(analysis) => Arc::new(analysis),
        Err(error) => {
            assert!(!error.to_string().trim_end().ends_with(':'), "the refusal gives no cause");
            return false;
        }
    };
    for finding in &analysis.findings {
        assert!(!finding.message.is_empty() && !finding.help.is_empty(), "{} has no text", finding.rule.name);
    }
    report::dump(&analysis, std::io::sink()).expect("a sink takes anything");
    report::findings_text(&analysis);
    report::markdown(&analysis);
    Costs::of(&analysis).sum(analysis.model.op_ids());
    // Damaged weights may be refused.
    drop(weights::scan(&analysis.model, TO_THE_END));
    let folded = Scene::build(&analysis, &View::default(), None);
    let unfolded = Scene::build(&analysis, &View::unfolded(), Some(&folded));
    assert!(export::svg(&unfolded, &Marks::default(), false).contains("</svg>"));
    true
}
