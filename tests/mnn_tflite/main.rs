//! The MNN and TFLite readers, and the FlatBuffers reader under them.

mod damage;
mod mnn;
mod support;
mod tflite;
mod writer;
