//! Files that are written while they are read. Windows refuses that to the writer.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use opscope::formats::{self, Source};

use super::*;

/// Large enough to be mapped, with ops on both sides of its weight.
fn large_model() -> Vec<u8> {
    let relus =
        |from: usize| (from..from + 500).flat_map(|at| onnx::node("Relu", &["w"], &format!("y{at}"), &[])).collect();
    onnx::model(&[relus(0), onnx::weight("w", 1 << 20, &field(9, vec![1; 4 << 20])), relus(500)])
}

#[test]
fn the_lost_end_of_a_mapped_file_reads_as_zeros() {
    let folder = TempDir::new().unwrap();
    let paths = ["a", "b"].map(|name| put(&folder, name, vec![1; 5 << 20]));
    let [cut, kept] = paths.each_ref().map(|path| Source::open(path).unwrap());
    File::create(&paths[0]).unwrap();
    assert_eq!([cut.bytes()[4 << 20], kept.bytes()[4 << 20]], [0, 1]);
}

#[test]
fn a_file_rewritten_in_place_gives_one_version_or_says_that_it_changed() {
    let (folder, bytes) = (TempDir::new().unwrap(), large_model());
    let path = put(&folder, "model.onnx", &bytes);
    let is_done = AtomicBool::new(false);
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                fs::write(&path, &bytes).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        let mut changes = 0;
        let loads = std::iter::repeat_with(|| formats::load(&path)).take(1_000_000).take_while(|outcome| {
            changes +=
                usize::from(outcome.as_ref().is_err_and(|error| error.cause.starts_with("changed while being read")));
            changes <= 30
        });
        let outcomes = loads.map(|outcome| outcome.map(|model| (model.ops.len(), model.problems.len()))).collect();
        is_done.store(true, Ordering::Relaxed);
        outcomes
    });
    let changes =
        outcomes.iter().filter(|outcome| outcome.as_ref().is_err_and(|error| error.cause.contains("changed")));
    assert_eq!(changes.count(), 30);
    // A writer that pauses leaves a file that is simply short.
    assert!(outcomes.iter().flatten().all(|&(ops, problems)| ops == 1000 || problems > 0));
}
