use std::path::Path;

use opscope::model::*;
use opscope::weights::{self, Data, Error, Histogram, Stats, TO_THE_END};

const WEIGHT: TensorId = TensorId(0);

/// A model whose one constant lies in a file, after a few other bytes.
fn stored(folder: &Path, dtype: DType, sizes: &[i64], bytes: &[u8]) -> Model {
    let path = folder.join("权重.bin");
    std::fs::write(&path, [b"abc", bytes].concat()).unwrap();
    let metadata = path.metadata().unwrap();
    let mut builder = Builder::new("onnx");
    let file = builder.add_file(WeightFile { path, length: metadata.len(), modified: metadata.modified().ok() });
    let data = Constant::Stored(Extent { file, offset: 3, length: bytes.len() as u64 });
    builder.add_constant(GraphId::MAIN, "w", dtype, sizes, data);
    builder.finish()
}

fn floats(folder: &Path, values: &[f32]) -> Model {
    let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    stored(folder, DType::Float32, &[values.len() as i64], &bytes)
}

#[test]
fn statistics_span_chunks_and_leave_out_what_is_not_finite() {
    let folder = tempfile::tempdir().unwrap();
    let values: Vec<_> = (0..=100_000).map(|n| n as f32).chain([f32::NAN, f32::NEG_INFINITY]).collect();
    let data = Data::open(&floats(folder.path(), &values), WEIGHT).unwrap();
    let stats = Stats::of(&data, TO_THE_END).unwrap();
    assert_eq!((stats.min, stats.max), (0.0, 100_000.0));
    assert_eq!((stats.zeros, stats.nans, stats.infinities, stats.beyond_fp16), (1, 1, 1, 100_000 - 65_504));
    assert_eq!(stats.first_outlier, Some(65_505));
    assert!((stats.mean - 50_000.0).abs() < 1e-6);
    assert!((stats.deviation() - ((100_001f64.powi(2) - 1.0) / 12.0).sqrt()).abs() < 1e-6);
    let counts = Histogram::of(&data, &stats, TO_THE_END).unwrap().counts;
    assert_eq!(counts.iter().sum::<u64>(), 100_001);
    assert!(counts.iter().all(|count| (1562..=1563).contains(count)));
}

#[test]
fn four_bit_values_are_read_from_any_position_and_dequantised() {
    let folder = tempfile::tempdir().unwrap();
    let mut model = stored(folder.path(), DType::Int4, &[3, 3], &[0x10, 0x32, 0x54, 0x76, 0xf8]);
    let given = Quantization { scales: [1.0, 0.5, 0.25].into(), zero_points: [0, 0, 4].into(), axis: Some(0) };
    model.tensors[0].quantization = Some(Box::new(given));
    let data = Data::open(&model, WEIGHT).unwrap();
    assert_eq!(data.values(7..20).unwrap(), [Number::Int(7), Number::Int(-8)]);
    assert_eq!((data.coordinates(7), data.dequantized(8, Number::Int(-8))), (vec![2, 1], Some(-3.0)));
    let stats = Stats::of(&data, TO_THE_END).unwrap();
    assert_eq!((stats.finite, Histogram::of(&data, &stats, TO_THE_END).unwrap().counts.len()), (9, 16));
}

#[test]
fn the_scan_finds_outliers_in_every_float_width() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(DType, &[u8], &str); 6] = [
        (DType::Float32, &(-1e5f32).to_le_bytes(), "1 beyond float16 (up to 1.000e5)"),
        (DType::Float64, &f64::INFINITY.to_le_bytes(), "1 infinite"),
        (DType::Float16, &[0x00, 0xfc], "1 infinite"),
        (DType::Bfloat16, &[0x80, 0x47], "1 beyond float16 (up to 6.554e4)"),
        (DType::Float8E4M3, &[0x7f], "1 NaN"),
        (DType::Float32, &65504f32.to_le_bytes(), ""),
    ];
    for (dtype, bytes, expected) in cases {
        let scan = weights::scan(&stored(folder.path(), dtype, &[1], bytes), TO_THE_END).unwrap();
        assert_eq!(scan.suspects.iter().map(|suspect| suspect.describe()).collect::<String>(), expected, "{dtype}");
    }
}

#[test]
fn a_file_that_changed_or_is_short_is_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let short = stored(folder.path(), DType::Float32, &[1 << 40], &[0; 8]);
    assert!(matches!(Data::open(&short, WEIGHT), Err(Error::Short { has: 8, .. })));
    let model = floats(folder.path(), &[1.0; 9]);
    let data = Data::open(&model, WEIGHT).unwrap();
    std::fs::write(&model.files[0].path, b"exported again").unwrap();
    assert!(matches!(data.values(0..1), Err(Error::Changed(_))));
    assert!(weights::scan(&model, TO_THE_END).unwrap().summary().contains("has changed since it was opened"));
}

#[test]
fn a_scan_can_be_cancelled() {
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(weights::scan(&floats(folder.path(), &[1.0]), &|_| false), Err(Error::Cancelled)));
}

#[test]
fn npy_widens_what_numpy_lacks_and_never_replaces_the_weights() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("w.npy");
    let cases: [(DType, &[u8], &str, &[u8]); 3] = [
        (DType::Int4, &[0x8f], "<i1", &[0xff, 0xf8]),
        (DType::Bfloat16, &[0x80, 0x3f, 0, 0], "<f4", &[0, 0, 0x80, 0x3f, 0, 0, 0, 0]),
        (DType::Float16, &[0, 0x3c, 0, 0], "<f2", &[0, 0x3c, 0, 0]),
    ];
    for (dtype, bytes, code, saved) in cases {
        let model = stored(folder.path(), dtype, &[1, 2], bytes);
        weights::save_npy(&model, WEIGHT, &out).unwrap();
        let file = std::fs::read(&out).unwrap();
        let start = 10 + usize::from(file[8]);
        let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': (1,2,)}}");
        assert_eq!((file[10..start].trim_ascii(), start % 64, &file[start..]), (header.as_bytes(), 0, saved));
        assert!(weights::save_npy(&model, WEIGHT, &model.files[0].path).is_err());
    }
}
