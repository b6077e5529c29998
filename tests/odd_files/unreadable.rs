//! Weights files that are there, and cannot be read.

use super::*;

/// A graph, and the file beside it that holds its weights, or one of them.
const MODELS: [(&str, &str); 7] = [
    ("ncnn/detector.param", "detector.bin"),
    ("tnn/attention.tnnproto", "attention.tnnmodel"),
    ("paddle/branches/model.pdmodel", "model.pdiparams"),
    ("paddle/pir/model.json", "model.pdiparams"),
    ("paddle/fluid/__model__", "fc_0.w_0"),
    ("mnn/conv-external.mnn", "conv-external.mnn.weight"),
    ("onnx/external.onnx", "external.onnx.data"),
];

/// `spoil` gets the path of each weights file, and gives whether it has made the file unreadable.
fn assert_cause(cause: &str, spoil: fn(&Path) -> bool) {
    for (graph, weights) in MODELS {
        let (folder, graph) = (TempDir::new().unwrap(), fixture(graph));
        for entry in graph.parent().unwrap().read_dir().unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
        }
        if spoil(&folder.path().join(weights)) {
            let analysis = open(folder.path().join(graph.file_name().unwrap())).unwrap();
            let [problem] = &analysis.model.problems[..] else { panic!("{:?}", analysis.model.problems) };
            assert!(faults(&analysis).contains(&"weights-mismatch"), "{weights}");
            let message = &problem.message;
            assert!(message.contains(&format!("\"{weights}\" cannot be read: {cause}")), "{message}");
        }
    }
}

#[test]
fn a_folder_is_named_as_such() {
    assert_cause("it is a folder", |path| {
        fs::remove_file(path).and_then(|()| fs::create_dir(path)).unwrap();
        true
    });
}

#[test]
#[cfg(unix)]
fn a_dangling_link_is_named_with_its_target() {
    assert_cause("it is a link to ../blobs/1f, which does not exist", |path| {
        fs::remove_file(path).and_then(|()| std::os::unix::fs::symlink("../blobs/1f", path)).unwrap();
        true
    });
}

#[test]
#[cfg(unix)]
fn a_lack_of_permission_is_named() {
    assert_cause("Permission denied", |path| {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o000)).unwrap();
        // The superuser reads it all the same.
        fs::File::open(path).is_err()
    });
}

#[test]
#[cfg(unix)]
fn an_unreadable_graph_is_named_from_its_folder_and_from_its_weights() {
    let folder = TempDir::new().unwrap();
    std::os::unix::fs::symlink("gone", folder.path().join("m.param")).unwrap();
    for path in [put(&folder, "m.bin", [7; 64]), folder.path().into()] {
        let message = open(path).unwrap_err();
        assert!(
            message.ends_with("m.param, which cannot be read: it is a link to gone, which does not exist"),
            "{message}"
        );
    }
}
