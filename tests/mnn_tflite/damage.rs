//! Cut, corrupted and self-amplifying files.

use opscope::formats::flatbuffer::{Buffer, Cause, Table};
use opscope::model::Severity;
use opscope::weights::Data;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{fixture, try_open};
use crate::writer::{table, write};
use crate::{mnn, tflite};

fn samples() -> Vec<Vec<u8>> {
    let converted = ["conv-int4-blocks.mnn", "conv-sparse.mnn", "conv-static.mnn"].map(fixture);
    let built = [mnn::branching(), tflite::convolution(), tflite::looping(), tflite::detection(), tflite::sparse()];
    converted.into_iter().chain(built).collect()
}

#[test]
fn a_cut_file_is_reported_with_the_place() {
    for sample in samples() {
        for length in (100..sample.len() / 2).step_by(37) {
            let message = match try_open(&[("model", &sample[..length])]) {
                Ok(model) => {
                    assert_eq!(model.faults(), [("damaged-file", Severity::Error)], "cut at {length}");
                    model.analysis.findings[0].message.clone()
                }
                Err(message) => message,
            };
            assert!(message.contains("at byte"), "cut at {length}: {message}");
        }
    }
}

#[test]
fn corrupted_files_open_or_are_refused() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut opened = 0;
    for sample in samples() {
        for _ in 0..150 {
            let mut bytes = sample.clone();
            for _ in 0..random.random_range(1..8) {
                let word = [0, 1, -1, i32::MAX, i32::MIN, random.random_range(0..200)][random.random_range(0..6)];
                bytes.as_chunks_mut().0[random.random_range(2..sample.len() / 4)] = word.to_le_bytes();
            }
            let Ok(model) = try_open(&[("model", &bytes)]) else { continue };
            let model = &model.analysis.model;
            model.tensor_ids().for_each(|tensor| drop(Data::open(model, tensor)));
            opened += 1;
        }
    }
    assert!(opened > 900, "only {opened} gave a graph");
}

#[test]
fn nesting_is_limited() {
    let bytes = write(&(0..100).fold(table([]), |inner, _| table([(0, inner)])), None);
    let buffer = Buffer::new(&bytes);
    assert_eq!(std::iter::successors(buffer.root(), |table| table.table(0)).count(), 32);
    assert_eq!(buffer.take_damage().unwrap().cause, Cause::TooDeep);
}

#[test]
fn shared_data_cannot_multiply_the_work() {
    // Each of ten levels lists the next a hundred times.
    let mut builder = flatbuffers::FlatBufferBuilder::new();
    let start = builder.start_table();
    let mut level = builder.end_table(start);
    for _ in 0..10 {
        let list = builder.create_vector(&[level; 100]);
        let start = builder.start_table();
        builder.push_slot_always(4, list);
        level = builder.end_table(start);
    }
    builder.finish_minimal(level);
    fn count(table: Table) -> usize {
        1 + table.vector(0).iter().map(count).sum::<usize>()
    }
    let buffer = Buffer::new(builder.finished_data());
    assert!(count(buffer.root().unwrap()) < 200_000);
    assert_eq!(buffer.take_damage().unwrap().cause, Cause::TooMuchWork);
}
