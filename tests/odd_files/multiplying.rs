//! Small files that ask for much memory, by sharing one large part or by stating sizes that they do not have.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use opscope::extract::{self, Selection};
use opscope::formats;
use opscope::weights::{self, Data};

use super::writer::{Value::*, ints, table, text, write};
use super::*;

/// Each file is under a megabyte, and would take gigabytes if its sharing were multiplied out.
const BUDGET: usize = 200 << 20;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counted;

#[allow(unsafe_code, reason = "an allocator is the only place to count memory")]
// SAFETY: both calls go to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counted = Counted;

/// Counts memory that is freed again too, which makes it a measure of work as well.
fn within<T>(job: impl FnOnce() -> T) -> T {
    ALLOCATED.set(0);
    let result = job();
    assert!(ALLOCATED.get() < BUDGET, "{} MB were allocated", ALLOCATED.get() >> 20);
    result
}

fn load(bytes: Vec<u8>) -> opscope::model::Model {
    let folder = TempDir::new().unwrap();
    let path = put(&folder, "model", bytes);
    within(|| formats::load(&path).unwrap())
}

#[test]
fn tnn_layers_of_one_name_share_their_scales() {
    let words = |words: &[i32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let string = |text: &str| [&words(&[text.len() as i32]), text.as_bytes()].concat();
    let buffer = |dtype, length: i32| [words(&[0, dtype, length]), vec![1; length as usize]].concat();
    let entry = [words(&[1, 0]), string("MatMul"), string("m"), buffer(2, 4), buffer(0, 200_000)];
    let folder = TempDir::new().unwrap();
    put(&folder, "m.tnnmodel", entry.concat());
    let graph = format!("1 2 1 4206624770,x 1 4,x y,y,2000,{}", "MatMul m 1 1 x y 1,".repeat(2000));
    let model = within(|| formats::load(&put(&folder, "m.tnnproto", graph)).unwrap());
    assert_eq!(model[model.ops[1999].input(1).unwrap()].quantization.as_ref().unwrap().scales.len(), 50_000);
}

#[test]
fn onnx_weights_share_their_scales() {
    let dequantised = (0..3000).flat_map(|at| {
        let name = format!("w{at}");
        [
            onnx::weight(&name, 1, &field(9, [0; 4])),
            onnx::node("DequantizeLinear", &[&name, "s"], &format!("y{at}"), &[]),
        ]
    });
    let graph: Vec<_> = dequantised.chain([onnx::weight("s", 16_000, &field(9, [0; 64_000]))]).collect();
    let model = load(onnx::model(&graph));
    assert_eq!(model[model.tensor_named("w2999").unwrap()].quantization.as_ref().unwrap().scales.len(), 16_000);
}

#[test]
fn a_long_onnx_name_is_not_copied_for_each_tensor_of_a_list() {
    let tensors = field(5, [field(1, "list"), field(10, "").repeat(3000)].concat());
    let model = load(onnx::model(&[onnx::node("Custom", &[], &"y".repeat(200_000), &tensors)]));
    assert_eq!(model.ops[0].attributes.len(), 3000);
}

#[test]
fn the_strings_of_an_onnx_function_count_towards_the_limit_on_calls() {
    let strings = [number(1, 1), number(2, 8), field(6, vec![b's'; 500_000])].concat();
    let constant = [field(2, "out"), field(4, "Constant"), field(5, [field(1, "value"), field(5, strings)].concat())];
    let function = field(25, [field(1, "F"), field(5, "out"), field(7, constant.concat())].concat());
    let calls: Vec<_> = (0..1000).map(|at| onnx::node("F", &[], &format!("y{at}"), &[])).collect();
    let model = load([onnx::model(&calls), function].concat());
    assert!(model.problems[0].message.contains("more ops than the limit"));
}

#[test]
fn a_long_paddle_role_is_not_copied_for_each_operand() {
    let slot = [field(1, "X".repeat(200_000)), field(2, "x").repeat(3000)].concat();
    let block = [number(1, 0), number(2, 0), field(4, [field(1, slot), field(3, "sum")].concat())];
    assert_eq!(load(field(1, block.concat())).ops[0].inputs.len(), 3000);
}

#[test]
fn paddle_blocks_past_the_limit_on_nesting_are_looked_through_once() {
    let block = |ops: Vec<u8>| field(1, [number(1, 0), number(2, 0), ops].concat());
    let runs = |inner: i64| {
        field(
            4,
            [field(3, "subgraph"), field(4, [field(1, "sub_block"), number(2, 8), number(12, inner)].concat())]
                .concat(),
        )
    };
    // Block 47 runs a thousand blocks, which all run one large block.
    let chain = (1..=47).map(runs).chain([(48..1048).flat_map(runs).collect()]);
    let large =
        field(4, [field(3, "relu"), field(2, [field(1, "Out"), field(2, "y").repeat(20_000)].concat())].concat());
    let model = load(chain.chain(vec![runs(1048); 1000]).chain([large]).flat_map(block).collect());
    assert!(model.problems[0].message.contains("deeper than the limit"));
}

#[test]
fn an_outsize_name_of_a_size_is_left_open() {
    let sizes = field(2, field(1, field(2, "n".repeat(100_000))));
    let model = load(onnx::model(&[field(11, [field(1, "x"), field(2, field(1, sizes))].concat())]));
    assert_eq!(model.tensors[0].shape, Some(vec![opscope::model::DeclaredDim::Open]));
}

#[test]
fn a_long_name_in_a_flatbuffer_cannot_be_used_without_end() {
    let tensor = table([(3, text(&"x".repeat(200_000)))]);
    let graph = table([(0, List(vec![tensor])), (3, List(vec![table([(1, ints(&[0; 3000]))])]))]);
    let model = load(write(&table([(1, List(vec![table([])])), (2, List(vec![graph]))]), Some("TFL3")));
    assert!(model.ops[0].input_tensors().count() < 10);
    assert!(model.problems[0].message.contains("far more often"));
}

#[test]
fn shared_tflite_metadata_is_not_read_without_end() {
    let metadata = write(&table([(0, table([(0, Bytes(vec![0xff; 100_000]))]))]), None);
    let entries = vec![table([(0, text("CONVERSION_METADATA"))]); 1000];
    let root = [
        (2, List(vec![table([(3, List(vec![table([])]))])])),
        (4, List(vec![table([(0, Bytes(metadata))])])),
        (6, List(entries)),
    ];
    assert_eq!(load(write(&table(root), Some("TFL3"))).ops.len(), 1);
}

#[test]
fn a_sparse_tflite_weight_takes_no_more_places_than_it_stores() {
    let sparsity = table([(0, ints(&[0])), (2, List(vec![table([(1, Int(1 << 26))])]))]);
    let tensor = table([(0, ints(&[1 << 26])), (1, Byte(9)), (6, sparsity)]);
    let graph = table([(0, List(vec![tensor])), (3, List(vec![table([(1, ints(&[0]))])]))]);
    let root = [(1, List(vec![table([])])), (2, List(vec![graph])), (4, List(vec![table([(0, Bytes(vec![1; 4]))])]))];
    let folder = TempDir::new().unwrap();
    let model = formats::load(&put(&folder, "model", write(&table(root), Some("TFL3")))).unwrap();
    assert!(within(|| Data::open(&model, model.ops[0].input(0).unwrap()).is_err()));
}

#[test]
fn one_tflite_weights_file_is_read_once_under_any_name() {
    let folder = TempDir::new().unwrap();
    put(&folder, "w", vec![0; 1 << 20]);
    let each = |make: fn(i32) -> writer::Value| List((1..=300).map(make).collect());
    let graph = table([(0, each(|id| table([(10, Int(id))]))), (3, List(vec![table([])]))]);
    let files = each(|id| table([(0, text(&format!("{}w", "./".repeat(id as usize))))]));
    let places = each(|id| table([(0, Int(id)), (1, Int(id - 1)), (3, Long(4))]));
    let root = table([(1, List(vec![table([])])), (2, List(vec![graph])), (8, files), (9, places)]);
    let path = put(&folder, "model", write(&root, Some("TFL3")));
    assert_eq!(within(|| formats::load(&path).unwrap()).files.len(), 2);
}

#[test]
fn a_scan_reads_shared_data_once() {
    let folder = TempDir::new().unwrap();
    put(&folder, "w", f32::NAN.to_le_bytes().repeat(10_000));
    let graph: Vec<_> = (0..50).map(|at| onnx::weight(&format!("w{at}"), 10_000, &onnx::external("w"))).collect();
    let model = formats::load(&put(&folder, "model", onnx::model(&graph))).unwrap();
    let read = std::sync::atomic::AtomicU64::new(0);
    let scan = weights::scan(&model, &|bytes| read.fetch_add(bytes, std::sync::atomic::Ordering::Relaxed) < u64::MAX);
    assert_eq!((scan.unwrap().suspects.len(), read.into_inner()), (50, 40_000));
}

/// Strips a model whose one weight claims 400 MB, and gives the length of the last file written.
fn strip(folder: &TempDir, data: &[u8]) -> Result<u64, String> {
    let graph = [onnx::weight("w", 100_000_000, data), onnx::node("Relu", &["w"], "y", &[]), onnx::output("y")];
    let analysis = open(put(folder, "model.onnx", onnx::model(&graph))).unwrap();
    let cut =
        extract::choose(&analysis.model, &analysis.shapes, &Selection::Ops(analysis.model.op_ids().collect()), true)?;
    let files = within(|| extract::save(&analysis.model, &cut, &folder.path().join("part.onnx")))?;
    Ok(files.last().unwrap().metadata().unwrap().len())
}

#[test]
fn stripping_refuses_a_weight_whose_sizes_lie() {
    let folder = TempDir::new().unwrap();
    put(&folder, "short", [0; 4]);
    for data in [field(9, [0; 4]), field(4, [0; 4]), Vec::new(), onnx::external("short")] {
        let refusal = strip(&folder, &data).unwrap_err();
        assert!(refusal.starts_with("the weight \"w\" cannot be copied") && refusal.contains("400000000"), "{refusal}");
    }
}

#[test]
fn stripping_holds_no_external_zeros_in_memory() {
    assert_eq!(strip(&TempDir::new().unwrap(), &onnx::external("absent")), Ok(400_000_000));
}
