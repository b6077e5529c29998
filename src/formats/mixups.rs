//! Files that people mistake for a model, and what to do about each.

/// What the file is and what to do, as a phrase that follows its name.
pub fn identify(bytes: &[u8]) -> Option<&'static str> {
    let head = &bytes[..bytes.len().min(1024)];
    let contains = |needle: &[u8]| memchr::memmem::find(head, needle).is_some();
    let at = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    let text = super::Source::decode(head).trim_start().to_ascii_lowercase();
    let is_zip = at(0, b"PK\x03\x04");
    Some(if bytes.is_empty() {
        "is empty. The download or export wrote nothing; run it again"
    } else if text.starts_with("version https://git-lfs") {
        "is a Git LFS pointer, not the model. Run `git lfs pull` in its repository to get the real file"
    } else if ["<!doctype html", "<html", "<?xml", "<head"].iter().any(|start| text.starts_with(start)) {
        "is a web page or an XML error, not a model. Download the raw file, signing in first if the site asks"
    } else if (is_zip && contains(b"data.pkl")) || at(0, b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46") {
        "is a PyTorch checkpoint. Export it with torch.onnx.export or pnnx and open the result"
    } else if is_zip {
        "is a zip archive. Unpack it and open the model inside"
    } else if at(257, b"ustar") {
        "is a tar archive. Unpack it and open the model inside"
    } else if [&b"\x1f\x8b\x08"[..], b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd", b"Rar!"].iter().any(|m| at(0, m))
    {
        "is a compressed archive. Unpack it and open the model inside"
    } else if at(0, b"GGUF") {
        "is a GGUF file, which holds weights but no graph. Export the model to ONNX and open that"
    } else if at(5, b"\0\0\0{\"") {
        "is a safetensors file, which holds weights but no graph. Export the model to ONNX and open that"
    } else if at(0, b"\x89HDF") {
        "is an HDF5 or Keras file. Convert it to TFLite or ONNX and open the result"
    } else {
        return None;
    })
}
