//! The ways in which a file is damaged.

use std::sync::LazyLock;

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use regex::bytes::Regex;

/// Counts, offsets and sizes that readers get wrong.
const LIES: [i64; 14] =
    [0, 1, 2, 5, -1, -2, -233, 255, 65_536, 1 << 30, i32::MAX as i64, i32::MIN as i64, i64::MAX, i64::MIN];

static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-?(?-u:\b)[0-9]+(?-u:\b)").unwrap());
static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[A-Za-z/][A-Za-z0-9_./]*").unwrap());

type Mutation = fn(&mut Vec<u8>, &mut TestRng);

pub const MUTATIONS: [(&str, Mutation); 8] = [
    ("cut", |bytes, random| bytes.truncate(position(bytes, random))),
    ("flipped bit", |bytes, random| {
        let at = position(bytes, random);
        bytes[at] ^= 1 << random.random_range(0..8);
    }),
    ("small number", |bytes, random| {
        let at = small_number(bytes, random);
        bytes[at] = [0, 1, 2, 3, 4, 7, 0x7f, 0xff][random.random_range(0..8)];
    }),
    ("lying word", |bytes, random| {
        let (at, width) = (small_number(bytes, random), [4, 4, 8][random.random_range(0..3)]);
        overwrite(bytes, at, &lie(random).to_le_bytes()[..width]);
    }),
    ("lying varint", |bytes, random| {
        let mut varint = Vec::new();
        prost::encoding::encode_varint(lie(random).cast_unsigned(), &mut varint);
        let at = small_number(bytes, random);
        overwrite(bytes, at, &varint);
    }),
    ("lying text", |bytes, random| {
        let range = pick(&NUMBER, bytes, random);
        bytes.splice(range, lie(random).to_string().into_bytes());
    }),
    // Gives cycles, duplicate names and ops of another type. In a binary file the length must not change.
    ("swapped name", |bytes, random| {
        let (from, to) = (pick(&NAME, bytes, random), pick(&NAME, bytes, random));
        let name = bytes[from].to_vec();
        if str::from_utf8(bytes).is_ok() {
            bytes.splice(to, name);
        } else {
            let same_length = NAME.find_iter(bytes).filter(|other| other.len() == name.len());
            let starts: Vec<_> = same_length.map(|other| other.start()).collect();
            let start = starts.get(random.random_range(0..starts.len().max(1))).copied();
            overwrite(bytes, start.unwrap_or(to.start), &name);
        }
    }),
    ("copied block", |bytes, random| {
        let (from, to) = (position(bytes, random), position(bytes, random));
        let block: Vec<_> = bytes[from..].iter().copied().take(random.random_range(1..64)).collect();
        overwrite(bytes, to, &block);
    }),
];

fn position(bytes: &[u8], random: &mut TestRng) -> usize {
    random.random_range(0..bytes.len())
}

/// Most of a file is weights and names, so a byte that may be a count or a size is looked for.
fn small_number(bytes: &[u8], random: &mut TestRng) -> usize {
    let start = position(bytes, random);
    (start..bytes.len()).find(|&at| (1..32).contains(&bytes[at])).unwrap_or(start)
}

fn lie(random: &mut TestRng) -> i64 {
    LIES[random.random_range(0..LIES.len())]
}

fn pick(pattern: &Regex, bytes: &[u8], random: &mut TestRng) -> std::ops::Range<usize> {
    let start = position(bytes, random);
    pattern.find_at(bytes, start).map_or(start..start + 1, |found| found.range())
}

fn overwrite(bytes: &mut [u8], at: usize, new: &[u8]) {
    bytes[at..].iter_mut().zip(new).for_each(|(byte, new)| *byte = *new);
}
