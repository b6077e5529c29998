//! Damages every fixture and sample in seeded ways. Each result must give a graph or a refusal, in bounded memory.
//!
//! `OPSCOPE_MUTATIONS=1000` sets the number of damaged copies of each file, and `OPSCOPE_MUTATE=ncnn` keeps to the
//! files whose path has that text. A copy that fails stays in `target/tmp/damaged`, as does the one being tried when a
//! run hangs or aborts.

mod exercise;
mod mutation;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, panic};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use exercise::exercise;
use mutation::MUTATIONS;

/// The files are some tens of kilobytes, so only a count taken on trust can ask for this much.
const HUGE_ALLOCATION: usize = 64 << 20;
const NOT_MODELS: [&str; 5] = ["md", "txt", "jsonl", "py", "png"];
/// It expands to the limit on ops even undamaged, which the ONNX tests cover.
const SELF_AMPLIFYING: &str = "doubling-calls.onnx";

static LARGEST_ALLOCATION: AtomicUsize = AtomicUsize::new(0);

struct Watched;

#[allow(unsafe_code, reason = "an allocator is the only place to see a huge request")]
// SAFETY: both calls go to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.fetch_max(layout.size(), Ordering::Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Copies a file and those that may belong to the same model into a folder of their own.
fn copy_model(file: &Path, folder: &Path) -> PathBuf {
    drop(fs::remove_dir_all(folder));
    fs::create_dir_all(folder).unwrap();
    let is_one_model = file.with_file_name("__model__").exists();
    for other in files_in(file.parent().unwrap()) {
        if is_one_model || other.file_prefix() == file.file_prefix() {
            fs::copy(&other, folder.join(other.file_name().unwrap())).unwrap();
        }
    }
    folder.join(file.file_name().unwrap())
}

/// The same for a file and round on every machine, however many others are run.
fn seeded(name: &str, round: usize) -> TestRng {
    let mut hasher = rustc_hash::FxHasher::default();
    (name, round as u64).hash(&mut hasher);
    TestRng::from_seed(RngAlgorithm::ChaCha, &hasher.finish().to_le_bytes().repeat(4))
}

#[test]
fn a_damaged_file_gives_a_graph_or_a_refusal() {
    let rounds = env::var("OPSCOPE_MUTATIONS").map_or(MUTATIONS.len(), |count| count.parse().unwrap());
    let wanted = env::var("OPSCOPE_MUTATE").unwrap_or_default();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("damaged");
    let (mut tried, mut opened, mut failures) = (0, 0, Vec::new());
    for file in ["tests/fixtures", "assets/samples"].iter().flat_map(|folder| files_in(&root.join(folder))) {
        let name = file.strip_prefix(root).unwrap().to_string_lossy().replace(['/', '\\'], "-");
        let original = fs::read(&file).unwrap();
        let is_model = file.extension().is_none_or(|extension| NOT_MODELS.iter().all(|other| extension != *other));
        if !is_model || original.is_empty() || file.ends_with(SELF_AMPLIFYING) || !name.contains(&wanted) {
            continue;
        }
        let copy = copy_model(&file, &scratch.join(&name));
        for round in 0..rounds {
            let (mut random, mut bytes) = (seeded(&name, round), original.clone());
            let (kind, mutate) = MUTATIONS[round % MUTATIONS.len()];
            for _ in 0..random.random_range(1..=3) {
                if !bytes.is_empty() {
                    mutate(&mut bytes, &mut random);
                }
            }
            fs::write(&copy, bytes).unwrap();
            LARGEST_ALLOCATION.store(0, Ordering::Relaxed);
            tried += 1;
            let fault = match panic::catch_unwind(|| exercise(&copy)) {
                Err(_) => "panic",
                Ok(_) if LARGEST_ALLOCATION.load(Ordering::Relaxed) > HUGE_ALLOCATION => "huge allocation",
                Ok(gave_graph) => {
                    opened += usize::from(gave_graph);
                    continue;
                }
            };
            let kept = copy_model(&copy, &scratch.join(format!("{name}-{round}")));
            failures.push(format!("{fault} after {kind}: {}", kept.display()));
        }
        fs::remove_dir_all(scratch.join(&name)).unwrap();
    }
    println!("{tried} damaged files, of which {opened} gave a graph");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(opened * 2 > tried, "only {opened} of {tried} gave a graph, so the later stages were barely tried");
}
