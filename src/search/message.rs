//! What a runtime's message mentions: names, node numbers, shapes and sizes. It knows nothing of any model.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

/// Of a whole pasted log, this much of the end is read. That is where a run stops.
const MOST_BYTES: usize = 32 << 10;
/// Each is tried on every op, so only the last few are kept.
const MOST_SHAPES: usize = 12;
const LONGEST_NAME: usize = 400;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {$(
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));
    )*};
}

patterns! {
    OP_NUMBER = r"\b(?:node|layer|op|operator|load_param|load_model)[ _]?(?:number|index|idx|id|no\.)?[ :=#(\[]*([0-9]+)\b";
    TENSOR_NUMBER = r"\btensor[ _]?(?:number|index|id)?[ :=#]+([0-9]+)\b";
    SHAPE = r"[\[({]\s*(-?[0-9]+(?:\s*,\s*-?[0-9]+)*),?\s*[\])}]|\b([0-9]+(?:(?:x|, ?)[0-9]+){2,})\b";
    // A line number of the runtime's own source is no size.
    NUMBER = r"\.(?:cc|cpp|h|hpp|py):[0-9]+|\b([0-9]+)\b";
    CRASH = r"sig(?:segv|abrt|bus|fpe)|segmentation fault|segfault|core dumped|abort|fatal signal|exc_bad_access|access violation|0xc0000005|corrupted|invalid pointer|double free|段错误";
    FAILURE = r"\b(?:error|fail|exception|invalid|illegal|mismatch|cannot|can't|unsupported|not support|must|wrong)|[a-z]error\b";
}

/// How sure it is that some words of the message are meant as a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mention {
    /// They stand in the text as any word does.
    Bare,
    /// They are in brackets, or follow a word such as "node".
    Introduced,
    Quoted,
}

pub(super) struct Message<'a> {
    lowered: String,
    /// Every stretch of the text that could be a name.
    pub phrases: FxHashMap<&'a str, Mention>,
    pub op_numbers: FxHashSet<u32>,
    pub tensor_numbers: FxHashSet<usize>,
    pub shapes: FxHashSet<Vec<i64>>,
    pub numbers: FxHashSet<i64>,
}

impl<'a> Message<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = &text[text.ceil_char_boundary(text.len().saturating_sub(MOST_BYTES))..];
        let lowered = text.to_lowercase();
        let sizes = |list: &str| list.split([',', 'x']).map(|size| size.trim().parse().ok()).collect();
        Self {
            phrases: phrases(text),
            op_numbers: captured(&OP_NUMBER, &lowered).filter_map(|number| number.parse().ok()).collect(),
            tensor_numbers: captured(&TENSOR_NUMBER, &lowered).filter_map(|number| number.parse().ok()).collect(),
            shapes: captured(&SHAPE, &lowered).filter_map(sizes).tail(MOST_SHAPES).collect(),
            numbers: captured(&NUMBER, &lowered).filter_map(|number| number.parse().ok()).collect(),
            lowered,
        }
    }

    /// Whatever the case.
    pub fn contains(&self, words: &str) -> bool {
        self.lowered.contains(&words.to_lowercase())
    }

    pub fn is_crash(&self) -> bool {
        CRASH.is_match(&self.lowered)
    }

    pub fn is_failure(&self) -> bool {
        self.is_crash() || (FAILURE.is_match(&self.lowered) && self.lowered.trim().contains(' '))
    }
}

fn captured<'t>(pattern: &'t Regex, text: &'t str) -> impl Iterator<Item = &'t str> {
    pattern.captures_iter(text).filter_map(|groups| Some(groups.get(1).or_else(|| groups.get(2))?.as_str()))
}

/// Names may hold spaces, colons and semicolons, so every stretch between two word boundaries is kept.
fn phrases(text: &str) -> FxHashMap<&str, Mention> {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '/' | '%');
    // A full stop joins two parts of a name, unless it ends a sentence.
    let joins = |rest: &str| rest.strip_prefix(['.', '-']).is_some_and(|rest| rest.starts_with(is_word));
    let positions = || text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let ends: Vec<_> = positions()
        .filter(|&at| {
            !text[..at].ends_with(char::is_whitespace) && !text[at..].starts_with(is_word) && !joins(&text[at..])
        })
        .collect();
    let is_start = |&at: &usize| {
        let before = &text[..at];
        text[at..].starts_with(is_word) && !before.strip_suffix(['.', '-']).unwrap_or(before).ends_with(is_word)
    };
    let mut phrases = FxHashMap::default();
    for start in positions().filter(is_start) {
        let later = &ends[ends.partition_point(|&end| end <= start)..];
        let introduced = is_introduced(&text[..start]);
        for &end in later.iter().take_while(|&&end| end - start <= LONGEST_NAME) {
            let (before, after) = (text[..start].trim_end_matches(' '), text[end..].trim_start_matches(' '));
            let mention = if before.ends_with(['"', '\'', '`']) && after.starts_with(['"', '\'', '`']) {
                Mention::Quoted
            } else if introduced || (before.ends_with(['(', '[', '<']) && after.starts_with([')', ']', '>'])) {
                Mention::Introduced
            } else {
                Mention::Bare
            };
            let best = phrases.entry(&text[start..end]).or_insert(mention);
            *best = mention.max(*best);
        }
    }
    phrases
}

fn is_introduced(before: &str) -> bool {
    let last = before.trim_end_matches([' ', ':', '=']).rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    ["name", "node", "layer", "blob", "op", "for"].iter().any(|word| last.eq_ignore_ascii_case(word))
}
