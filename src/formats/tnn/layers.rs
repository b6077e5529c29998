//! TNN's layer types, with the roles of their inputs and their parameters in file order.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::formats::layer_list::Field;

#[derive(Debug)]
pub struct LayerType {
    /// The spelling that the other files of this folder match on.
    pub name: &'static str,
    pub inputs: &'static str,
    pub fields: Vec<Field>,
}

impl LayerType {
    pub fn find(spelling: &str) -> Option<&'static Self> {
        let name =
            spelling.trim_start_matches("DynamicRange").trim_start_matches("Quantized").trim_end_matches("_nhwc");
        TYPES.get(ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, name)| name))
    }

    pub fn is_binary(&self) -> bool {
        self.fields.first().is_some_and(|field| field.name == "weight_input_index")
    }

    pub fn outputs(&self) -> &'static str {
        match self.name {
            "LSTMONNX" => "Y Y_h Y_c",
            "TopK" => "values indices",
            "DetectionPostProcess" => "boxes classes scores count",
            _ => "output",
        }
    }
}

static TYPES: LazyLock<FxHashMap<&str, LayerType>> = LazyLock::new(|| {
    let row = |&(names, inputs, fields): &(&'static str, &'static str, &'static [&'static str])| {
        let fields = move || fields.iter().flat_map(|words| Field::parse_all(words)).collect();
        names.split_ascii_whitespace().map(move |name| (name, LayerType { name, inputs, fields: fields() }))
    };
    TABLE.iter().flat_map(row).collect()
});

const ALIASES: &[(&str, &str)] = &[
    ("BatchNormalization", "BatchNormCxx"),
    ("Pooling_split_CC", "Pooling"),
    ("Reduce_Sum", "ReduceSum"),
    ("Relu", "ReLU"),
    ("Relu6", "ReLU6"),
    ("Repeat", "Tile"),
    ("SoftmaxCaffe", "Softmax"),
];

const CHANNELS: &str = "group input_channel output_channel";
const CONV_PAD: &str = "bias pad_type{-1:explicit,same,valid,full,same_lower}";
const ACTIVATION: &str = "activation{none,relu,relu6,256:swish}";
const POOL: &str = "pool_type{max,average}";
const POOL_PAD: &str = "pad_type{-1:explicit,same,valid} ceil_mode";
const PAD: &str = "type{constant,reflect,edge} value.";

/// Type names, the roles of their inputs, and their parameters.
#[rustfmt::skip]
const TABLE: &[(&str, &str, &[&str])] = &[
    ("Abs Acos Asin Atan BatchNormCxx BiasAdd CbamFusedPooling CbamFusedReduce Ceil Cos Dropout Erf Exp Floor GELU \
      HDRGuide Inverse Log LogSigmoid Neg NonZero Not Reciprocal ReLU ReLU6 Rsqrt Shape Sigmoid Sign Sin Size Softplus \
      Softsign Split Sqrt Swish Tan Tanh", "input", &[]),
    ("Add And Div Greater Less Maximum Minimum Mul SquaredDifference Sub", "A B", &["weight_input_index=1"]),
    ("ArgMaxOrMin", "input", &["mode{min,max} axis keep_dims=1 select_last_index"]),
    ("BitShift", "input", &["direction{right,left} bits"]),
    ("Cast", "input", &["to{float32,float16,int8,int32,bfloat16,int64,uint32}"]),
    ("Clip", "input min max", &["min. max."]),
    ("Concat", "inputs", &["axis=1"]),
    ("Const", "input", &["dims[]"]),
    ("ConstantOfShape", "shape", &[]),
    ("Convolution Deconvolution", "input", &[CHANNELS, "kernel[2] stride[2] pad[2]", CONV_PAD, "dilation[2]=1", ACTIVATION]),
    ("Convolution1D", "input", &[CHANNELS, "kernel[1] stride[1] pad[2]", CONV_PAD, "dilation[1]=1", ACTIVATION]),
    ("Convolution3D", "input", &[CHANNELS, "kernel[3] stride[3] pad[3]", CONV_PAD, "dilation[3]=1", ACTIVATION]),
    ("DetectionOutput", "locations scores priors", &["num_classes share_location background_label_id \
      variance_encoded_in_target code_type{1:corner,center_size,corner_size} keep_top_k confidence_threshold. \
      nms_threshold. top_k eta."]),
    ("DetectionPostProcess", "boxes scores", &["max_detections max_classes_per_detection detections_per_class \
      use_regular_nms nms_score_threshold. nms_iou_threshold. num_classes y_scale. x_scale. h_scale. w_scale. \
      has_anchors num_anchors anchors_coord_num"]),
    ("Einsum", "inputs", &["equation$"]),
    ("Elu", "input", &["alpha.=1"]),
    ("Equal", "A B", &[]),
    ("Expand", "input shape", &["shape[]"]),
    ("Flatten", "input", &["axis"]),
    ("Gather", "data indices", &["axis data_in_resource indices_in_resource=1"]),
    ("GatherND", "data indices", &["batch_dims"]),
    ("GLU", "input", &["axis=-1"]),
    ("GridSample", "input grid", &["mode{1:nearest,bilinear,cubic}=2 pad_type{constant,reflect,edge} align_corners"]),
    ("GroupNorm", "input scale bias", &["group eps.=1e-5"]),
    ("HardSigmoid", "input", &["alpha.=1 beta."]),
    ("HardSwish", "input gate", &["alpha.=1 beta."]),
    ("Histogram", "input", &["depth"]),
    ("InnerProduct", "input", &["num_output has_bias transpose axis"]),
    ("InstBatchNormCxx", "input", &["channels eps.=1e-5"]),
    ("LayerNorm", "input scale bias", &["reduce_dims_size eps.=1e-5"]),
    ("LogSoftmax Softmax", "input", &["axis=1"]),
    ("LRN", "input", &["alpha. beta. bias. size"]),
    ("LSTMONNX", "X W R B initial_h initial_c", &["clip_threshold. hidden_size direction{forward,reverse,bidirectional}"]),
    ("MatMul", "A B", &["weight_position=-1"]),
    ("NonMaxSuppression", "boxes scores", &["center_point_box max_output_boxes_per_class iou_threshold. score_threshold."]),
    ("Normalize", "input", &["across_spatial epsilon.=1e-12 channel_shared=1 axis=1 p=2"]),
    ("OneHot", "indices depth values", &["axis=-1 depth=-1 value_off. value_on.=1"]),
    ("Pad", "input", &["pad_batch[2] pad_height[2] pad_width[2] pad_channel[2]", PAD]),
    ("PadV2", "input pads", &["pads[pairs]", PAD]),
    ("Permute", "input", &["order[]"]),
    ("PixelShuffle", "input", &["upscale_factor"]),
    ("Pooling", "input", &[POOL, "kernel[2] stride[2] pad[2] kernel_index[2]=-1", POOL_PAD, "adaptive output_shape[2]"]),
    ("Pooling1D", "input", &[POOL, "kernel[1] stride[1] pad[1] kernel_index[2]=-1", POOL_PAD]),
    ("Pooling3D", "input", &[POOL, "kernel[3] stride[3] pad[3] kernel_index[3]=-1", POOL_PAD]),
    ("Power", "input exponent", &["exponent.=1 scale.=1 shift."]),
    ("PReLU", "input", &["channel_shared has_filler"]),
    ("PriorBox", "input image", &["min_sizes[.] max_sizes[.] clip flip variances[.] aspect_ratios[.] img_w img_h step_w. \
      step_h. offset."]),
    ("Range", "start limit delta", &[]),
    ("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
      "input axes", &["keep_dims axes[rest]"]),
    ("Reformat", "input", &["src_type{float32,float16,int8,int32,bfloat16} dst_type{float32,float16,int8,int32,bfloat16}"]),
    ("Reorg", "input", &["stride forward run_with_output_dims mode{DCR,CRD}"]),
    ("Reshape", "input shape", &["axis num_axes shape[] reshape_type{NCHW,NHWC}"]),
    ("RoiAlign", "input rois batch_indices", &["mode{max,average}=1 output_height output_width sampling_ratio spatial_scale."]),
    ("ROIPooling", "input rois", &[POOL, "spatial_scale. pooled_w pooled_h pooled_d"]),
    ("Scale", "input", &["axis=1 num_axes=1 bias_term"]),
    ("Scatter", "data updates", &["axis"]),
    ("ScatterElements", "data indices updates", &["axis op{assign,add}"]),
    ("ScatterND", "data indices updates", &[]),
    ("Selu", "input", &["alpha. gamma."]),
    ("ShuffleChannel", "input", &["group=1"]),
    ("SignedMul", "input", &["alpha. beta. gamma."]),
    ("SplitV", "input", &["axis slices[]"]),
    ("Squeeze Unsqueeze", "input axes", &["axes[]"]),
    ("StridedSlice", "input reference", &["begins[] ends[] strides[]"]),
    ("StridedSliceV2", "input begins ends", &["begins[] ends[] axes[] strides[]"]),
    ("Tile", "input repeats", &["repeats[rest]"]),
    ("TopK", "input k", &["axis=-1 largest=1 sorted=1 k=-1"]),
    ("Upsample", "input roi scales sizes", &["mode{1:nearest,bilinear,cubic} scale_h. scale_w. align_corners output_shape[2]"]),
    ("Where", "X Y condition", &[]),
];
