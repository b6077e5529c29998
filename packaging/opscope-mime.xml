<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-paddle-model">
    <comment>PaddlePaddle model</comment>
    <glob pattern="*.pdmodel"/>
    <glob pattern="*.pdiparams"/>
  </mime-type>
  <mime-type type="application/x-paddle-lite">
    <comment>Paddle Lite model</comment>
    <!-- Mathematica notebooks share the extension, and their content tells them apart. -->
    <glob pattern="*.nb"/>
    <magic priority="40">
      <match type="string" offset="0" value="\002\000v"/>
      <match type="string" offset="0" value="\001\000v"/>
      <match type="string" offset="0" value="\000\000v"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-mnn">
    <comment>MNN model</comment>
    <glob pattern="*.mnn"/>
  </mime-type>
  <mime-type type="application/x-tnn">
    <comment>TNN model</comment>
    <glob pattern="*.tnnproto"/>
    <glob pattern="*.tnnmodel"/>
  </mime-type>
  <mime-type type="application/x-tflite">
    <comment>TensorFlow Lite model</comment>
    <glob pattern="*.tflite"/>
    <magic priority="50">
      <match type="string" offset="4" value="TFL3"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-ncnn">
    <comment>ncnn model</comment>
    <glob pattern="*.ncnn.param"/>
    <magic priority="50">
      <match type="string" offset="0" value="7767517"/>
    </magic>
  </mime-type>
</mime-info>
