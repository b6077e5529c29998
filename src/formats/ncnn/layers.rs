//! ncnn's layer types, with the roles of their inputs and their parameters by key.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::formats::layer_list::Field;

#[derive(Debug)]
pub struct LayerType {
    pub name: &'static str,
    pub inputs: &'static str,
    pub fields: Vec<Field>,
}

impl LayerType {
    pub fn find(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, &LayerType>> =
            LazyLock::new(|| TYPES.iter().map(|layer_type| (layer_type.name, layer_type)).collect());
        BY_NAME.get(name).copied()
    }

    /// By the number that a `.param.bin` has in place of the name.
    pub fn numbered(index: i32) -> Option<&'static Self> {
        TYPES.get(usize::try_from(index).ok()?)
    }

    pub fn field(&self, key: i32) -> Option<&Field> {
        self.fields.iter().find(|field| field.key == Some(key))
    }

    pub fn outputs(&self) -> &'static str {
        match self.name {
            "RNN" | "GRU" | "LSTM" => "output hidden cell",
            "MultiHeadAttention" | "SDPA" => "output key_cache value_cache",
            "Proposal" => "rois scores",
            _ => "output",
        }
    }
}

static TYPES: LazyLock<Vec<LayerType>> = LazyLock::new(|| {
    let row = |&(name, inputs, fields): &(&'static str, &'static str, &'static [&'static str])| {
        let fields = fields.iter().chain([&EVERY_LAYER]).flat_map(|words| Field::parse_all(words)).collect();
        LayerType { name, inputs, fields }
    };
    TABLE.iter().map(row).collect()
});

const EVERY_LAYER: &str = "30:shape_hints[] 31:featmask";
const FILTERS: &str = "0:num_output 5:bias_term 6:weight_data_size";
const GROUP: &str = "7:group=1";
const WINDOW_W: &str = "1:kernel_w 2:dilation_w=1 3:stride_w=1 4:pad_left 15:pad_right=pad_left";
const WINDOW_H: &str =
    "11:kernel_h=kernel_w 12:dilation_h=dilation_w 13:stride_h=stride_w 14:pad_top=pad_left 16:pad_bottom=pad_top";
const WINDOW_D: &str =
    "21:kernel_d=kernel_w 22:dilation_d=dilation_w 23:stride_d=stride_w 24:pad_front=pad_left 17:pad_behind=pad_front";
const ACTIVATION: &str = "9:activation_type{none,relu,leaky_relu,clip,sigmoid,mish,hardswish} 10:activation_params[.]";
const CONV: &str = "18:pad_value. 19:dynamic_weight";
const INT8: &str = "8:int8_scale_term";
const DECONV_W: &str = "18:output_pad_right 20:output_w 28:dynamic_weight";
const DECONV_H: &str = "19:output_pad_bottom=output_pad_right 21:output_h=output_w";
const DECONV_3D: &str = "18:output_pad_right 19:output_pad_bottom=output_pad_right \
    20:output_pad_behind=output_pad_right 25:output_w 26:output_h=output_w 27:output_d=output_w";
const POOL_W: &str = "0:pooling_type{max,average} 1:kernel_w 2:stride_w=1 3:pad_left 14:pad_right=pad_left \
    4:global_pooling 5:pad_mode{full,valid,same_upper,same_lower} 6:avgpool_count_include_pad 7:adaptive_pooling 8:out_w";
const POOL_H: &str =
    "11:kernel_h=kernel_w 12:stride_h=stride_w 13:pad_top=pad_left 15:pad_bottom=pad_top 18:out_h=out_w";
const POOL_D: &str =
    "21:kernel_d=kernel_w 22:stride_d=stride_w 23:pad_front=pad_left 16:pad_behind=pad_front 28:out_d=out_w";
const SIZES: &str = "0:w 1:h 11:d 2:c";
const OFFSETS: &str = "0:woffset 1:hoffset 13:doffset 2:coffset 9:starts[] 11:axes[]";
const RECURRENT: &str = "0:num_output 1:weight_data_size 2:direction{forward,reverse,bidirectional}";
const YOLO: &str = "0:num_class 1:num_box 2:confidence_threshold. 3:nms_threshold. 4:biases[.]";
const ROI: &str = "0:pooled_width 1:pooled_height 2:spatial_scale.";
const FOURIER: &str = "0:n_fft 2:hoplen 3:winlen 4:window_type{ones,hann,hamming} 5:center=1 7:normalized";
const WEIGHTED: &str = "input weight bias";

/// Each type's name, the roles of its inputs, and its parameters, with the defaults that bear on shapes and weights.
/// A type's position is its number in a `.param.bin`.
#[rustfmt::skip]
const TABLE: &[(&str, &str, &[&str])] = &[
    ("AbsVal", "input", &[]),
    ("ArgMax", "input", &["0:out_max_val 1:topk=1"]),
    ("BatchNorm", "input", &["0:channels 1:eps."]),
    ("Bias", "input", &["0:bias_data_size"]),
    ("BNLL", "input", &[]),
    ("Concat", "inputs", &["0:axis"]),
    ("Convolution", WEIGHTED, &[FILTERS, WINDOW_W, WINDOW_H, CONV, INT8, ACTIVATION]),
    ("Crop", "input reference", &[OFFSETS, "10:ends[] 3:outw 4:outh 14:outd 5:outc 6:woffset2 7:hoffset2 15:doffset2 \
      8:coffset2 19:starts_expr$ 20:ends_expr$ 21:axes_expr$"]),
    ("Deconvolution", WEIGHTED, &[FILTERS, WINDOW_W, WINDOW_H, DECONV_W, DECONV_H, ACTIVATION]),
    ("Dropout", "input", &["0:scale."]),
    ("Eltwise", "inputs", &["0:op_type{Mul,Add,Max} 1:coeffs[.]"]),
    ("ELU", "input", &["0:alpha."]),
    ("Embed", "indices", &["0:num_output 1:input_dim 2:bias_term 3:weight_data_size 18:int8_scale_term"]),
    ("Exp", "input", &["0:base. 1:scale. 2:shift."]),
    ("Flatten", "input", &[]),
    ("InnerProduct", "input", &["0:num_output 1:bias_term 2:weight_data_size", INT8, ACTIVATION]),
    ("Input", "input", &[SIZES]),
    ("Log", "input", &["0:base. 1:scale. 2:shift."]),
    ("LRN", "input", &["0:region_type{across_channels,within_channel} 1:local_size 2:alpha. 3:beta. 4:bias."]),
    ("MemoryData", "input", &[SIZES, "21:load_type{tagged,float32}=1"]),
    ("MVN", "input", &["0:normalize_variance 1:across_channels 2:eps."]),
    ("Pooling", "input", &[POOL_W, POOL_H]),
    ("Power", "input", &["0:power. 1:scale. 2:shift."]),
    ("PReLU", "input", &["0:num_slope"]),
    ("Proposal", "scores boxes image_info", &["0:feat_stride 1:base_size 2:pre_nms_topN 3:after_nms_topN 4:nms_thresh. \
      5:min_size"]),
    ("Reduction", "input", &["0:operation{Sum,AbsSum,SumSquare,Mean,Max,Min,Prod,L1,L2,LogSum,LogSumExp} \
      1:reduce_all=1 2:coeff. 3:axes[] 4:keepdims 5:fixbug0"]),
    ("ReLU", "input", &["0:slope."]),
    ("Reshape", "input reference", &["0:w=-233 1:h=-233 11:d=-233 2:c=-233 3:permute 6:shape_expr$ \
      12:input_batch_axis=233 13:output_batch_axis=233"]),
    ("ROIPooling", "input roi", &[ROI]),
    ("Scale", "input scale", &["0:scale_data_size 1:bias_term"]),
    ("Sigmoid", "input", &[]),
    ("Slice", "input", &["0:slices[] 1:axis 2:indices[]"]),
    ("Softmax", "input", &["0:axis 1:fixbug0"]),
    ("Split", "input", &[]),
    ("SPP", "input", &["0:pooling_type{max,average} 1:pyramid_height"]),
    ("TanH", "input", &[]),
    ("Threshold", "input", &["0:threshold."]),
    ("Tile", "input", &["0:axis 1:tiles=1 2:repeats[]"]),
    ("RNN", "input hidden", &[RECURRENT, INT8]),
    ("LSTM", "input hidden cell", &[RECURRENT, "3:hidden_size=num_output", INT8]),
    ("BinaryOp", "A B", &["0:op_type{Add,Sub,Mul,Div,Max,Min,Pow,RSub,RDiv,RPow,Atan2,RAtan2,Fmod,RFmod,LogAddExp,\
      FloorDivide,RFloorDivide,Remainder,RRemainder} 1:with_scalar 2:b."]),
    ("UnaryOp", "input", &["0:op_type{Abs,Neg,Floor,Ceil,Square,Sqrt,Rsqrt,Exp,Log,Sin,Cos,Tan,Asin,Acos,Atan,\
      Reciprocal,Tanh,Log10,Round,Trunc,Sign,Expm1,Sinh,Asinh,Cosh,Acosh,Atanh,Log1p}"]),
    ("ConvolutionDepthWise", WEIGHTED, &[FILTERS, GROUP, WINDOW_W, WINDOW_H, CONV, INT8, ACTIVATION]),
    ("Padding", "input", &["0:top 1:bottom 2:left 3:right 7:front 8:behind 4:type{constant,replicate,reflect} 5:value. \
      6:per_channel_pad_data_size"]),
    ("Squeeze", "input", &["0:squeeze_w 1:squeeze_h 11:squeeze_d 2:squeeze_c 3:axes[]"]),
    ("ExpandDims", "input", &["0:expand_w 1:expand_h 11:expand_d 2:expand_c 3:axes[]"]),
    ("Normalize", "input", &["0:across_spatial 4:across_channel 1:channel_shared 2:eps. \
      9:eps_mode{caffe,pytorch,tensorflow} 3:scale_data_size"]),
    ("Permute", "input", &["0:order_type"]),
    ("PriorBox", "input image", &["0:min_sizes[.] 1:max_sizes[.] 2:aspect_ratios[.] 3:variance_x. 4:variance_y. \
      5:variance_w. 6:variance_h. 7:flip=1 8:clip 9:image_width 10:image_height 11:step_width. 12:step_height. \
      13:offset. 14:step_mmdetection 15:center_mmdetection"]),
    ("DetectionOutput", "locations scores priors", &["0:num_class 1:nms_threshold. 2:nms_top_k 3:keep_top_k \
      4:confidence_threshold. 5:variance_x. 6:variance_y. 7:variance_w. 8:variance_h."]),
    ("Interp", "input reference", &["0:resize_type{1:nearest,bilinear,bicubic} 1:height_scale.=1 2:width_scale.=1 \
      3:output_height 4:output_width 5:dynamic_target_size 6:align_corner 9:size_expr$"]),
    ("DeconvolutionDepthWise", WEIGHTED, &[FILTERS, GROUP, WINDOW_W, WINDOW_H, DECONV_W, DECONV_H, ACTIVATION]),
    ("ShuffleChannel", "input", &["0:group 1:reverse"]),
    ("InstanceNorm", "input", &["0:channels 1:eps. 2:affine=1"]),
    ("Clip", "input", &["0:min. 1:max."]),
    ("Reorg", "input", &["0:stride=1 1:mode{CRD,DCR}"]),
    ("YoloDetectionOutput", "inputs", &[YOLO]),
    ("Quantize", "input", &["0:scale_data_size=1"]),
    ("Dequantize", "input", &["0:scale_data_size=1 1:bias_data_size"]),
    ("Yolov3DetectionOutput", "inputs", &[YOLO, "5:mask[.] 6:anchors_scale[.]"]),
    ("PSROIPooling", "input roi", &["0:pooled_width=7 1:pooled_height=7 2:spatial_scale. 3:output_dim"]),
    ("ROIAlign", "input roi", &[ROI, "3:sampling_ratio 4:aligned 5:version"]),
    ("Packing", "input", &["0:out_elempack 1:use_padding 2:cast_type_from 3:cast_type_to"]),
    ("Requantize", "input", &["0:scale_in_data_size=1 1:scale_out_data_size=1 2:bias_data_size \
      3:activation_type{none,relu,leaky_relu,clip,sigmoid,mish,hardswish} 4:activation_params[.]"]),
    ("Cast", "input", &["0:type_from{auto,float32,float16,int8,bfloat16} 1:type_to{auto,float32,float16,int8,bfloat16}"]),
    ("HardSigmoid", "input", &["0:alpha. 1:beta."]),
    ("SELU", "input", &["0:alpha. 1:lambda."]),
    ("HardSwish", "input", &["0:alpha. 1:beta."]),
    ("Noop", "inputs", &[]),
    ("PixelShuffle", "input", &["0:upscale_factor=1 1:mode{CRD,DCR}"]),
    ("DeepCopy", "input", &[]),
    ("Mish", "input", &[]),
    ("StatisticsPooling", "input", &["0:include_stddev"]),
    ("Swish", "input", &[]),
    ("Gemm", "A B C", &["0:alpha. 1:beta. 2:transA 3:transB 4:constantA 5:constantB 6:constantC 7:constantM \
      8:constantN 9:constantK 10:constant_broadcast_type_C{-1:none,scalar,M,Mx1,MxN,1xN} 11:output_N1M \
      12:output_elempack 13:output_elemtype 14:output_transpose 18:quantize_term 20:constant_TILE_M \
      21:constant_TILE_N 22:constant_TILE_K"]),
    ("GroupNorm", "input", &["0:group 1:channels 2:eps. 3:affine=1"]),
    ("LayerNorm", "input", &["0:affine_size 1:eps. 2:affine=1"]),
    ("Softplus", "input", &[]),
    ("GRU", "input hidden", &[RECURRENT, INT8]),
    ("MultiHeadAttention", "query key value", &["0:embed_dim 1:num_heads 2:weight_data_size 3:kdim=embed_dim \
      4:vdim=embed_dim 5:attn_mask 6:scale. 7:kv_cache 18:quantize_term"]),
    ("GELU", "input", &["0:fast_gelu"]),
    ("Convolution1D", WEIGHTED, &[FILTERS, WINDOW_W, CONV, ACTIVATION]),
    ("Pooling1D", "input", &[POOL_W]),
    ("ConvolutionDepthWise1D", WEIGHTED, &[FILTERS, GROUP, WINDOW_W, CONV, ACTIVATION]),
    ("Convolution3D", "input", &[FILTERS, WINDOW_W, WINDOW_H, WINDOW_D, "18:pad_value.", ACTIVATION]),
    ("ConvolutionDepthWise3D", "input", &[FILTERS, GROUP, WINDOW_W, WINDOW_H, WINDOW_D, "18:pad_value.", ACTIVATION]),
    ("Pooling3D", "input", &[POOL_W, POOL_H, POOL_D]),
    ("MatMul", "A B", &["0:transB"]),
    ("Deconvolution1D", WEIGHTED, &[FILTERS, WINDOW_W, DECONV_W, ACTIVATION]),
    ("DeconvolutionDepthWise1D", WEIGHTED, &[FILTERS, GROUP, WINDOW_W, DECONV_W, ACTIVATION]),
    ("Deconvolution3D", "input", &[FILTERS, WINDOW_W, WINDOW_H, WINDOW_D, DECONV_3D, ACTIVATION]),
    ("DeconvolutionDepthWise3D", "input", &[FILTERS, GROUP, WINDOW_W, WINDOW_H, WINDOW_D, DECONV_3D, ACTIVATION]),
    ("Einsum", "inputs", &["0:equation[]"]),
    ("DeformableConv2D", "input offset mask", &[FILTERS, WINDOW_W, WINDOW_H, ACTIVATION]),
    ("GLU", "input", &["0:axis"]),
    ("Fold", "input", &[WINDOW_W, WINDOW_H, "20:output_w 21:output_h=output_w"]),
    ("Unfold", "input", &[WINDOW_W, WINDOW_H, "18:pad_value."]),
    ("GridSample", "input grid", &["0:sample_type{1:bilinear,nearest,bicubic} \
      1:padding_mode{1:zeros,border,reflection} 2:align_corner 3:permute_fusion"]),
    ("CumulativeSum", "input", &["0:axis"]),
    ("CopyTo", "input source", &[OFFSETS]),
    ("Erf", "input", &[]),
    ("Diag", "input", &["0:diagonal"]),
    ("CELU", "input", &["0:alpha."]),
    ("Shrink", "input", &["0:bias. 1:lambd."]),
    ("RMSNorm", "input", &["0:affine_size 1:eps. 2:affine=1"]),
    ("Spectrogram", "input", &[FOURIER, "1:power{complex,magnitude,power} 6:pad_type{constant,replicate,reflect} \
      8:onesided=1"]),
    ("InverseSpectrogram", "input", &[FOURIER, "1:returns{complex,real,imaginary}"]),
    ("Flip", "input", &["0:axes[]"]),
    ("SDPA", "query key value", &["5:attn_mask 6:scale. 7:kv_cache 18:int8_scale_term"]),
    ("RotaryEmbed", "input cos sin", &["0:interleaved"]),
];
