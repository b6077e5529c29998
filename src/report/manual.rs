//! The rules' explanations as Markdown: `opscope explain RULE` prints one, and `docs/rules.md` is all of them.

use itertools::Itertools;

use crate::checks::{RULES, Rule};

pub fn explain(rule: &Rule) -> String {
    let Rule { name, what, why, example, fix, messages, .. } = rule;
    let mut text = format!("## {name}\n\n{what}\n\n{why}\n\nExample: {example}\n\nFix: {fix}\n");
    if !messages.is_empty() {
        text += &format!("\nAccounts for:\n\n{}\n", messages.iter().map(|message| format!("- `{message}`")).join("\n"));
    }
    text
}

pub fn manual() -> String {
    let introduction = "# Rules\n\n\
        An **error** is a certain failure on the chosen target at the current input sizes. A **warning** is probably not what \
        was meant. A **note** is worth knowing. Unknown shapes never give an error, and what lies downstream of a fault stays \
        quiet. `--allow RULE` switches a rule off.\n\n\
        This page is the output of `opscope explain --all`.\n";
    [introduction.to_owned()].into_iter().chain(RULES.iter().map(|rule| explain(rule))).join("\n")
}
