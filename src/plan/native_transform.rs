//! Instance transforms in each native API's layout, for hosts that build natively.

use super::Matrix;

/// Vulkan's `VkTransformMatrixKHR`: three rows of four.
pub fn vulkan_transform(model: impl Into<Matrix>) -> [[f32; 4]; 3] {
    let model = model.into().0;
    [0, 1, 2].map(|row| model.row(row).into())
}

/// The `Transform` of DXR's `D3D12_RAYTRACING_INSTANCE_DESC`: three rows of four, flat.
pub fn dxr_transform(model: impl Into<Matrix>) -> [f32; 12] {
    bytemuck::cast(vulkan_transform(model))
}

/// Metal's `MTLPackedFloat4x3`: four columns of three.
pub fn metal_transform(model: impl Into<Matrix>) -> [[f32; 3]; 4] {
    model.into().0.to_cols_array_2d().map(|[x, y, z, _]| [x, y, z])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_api_gets_its_own_order() {
        let model = [[1., 2., 3., 0.], [4., 5., 6., 0.], [7., 8., 9., 0.], [10., 11., 12., 1.]];
        let rows = [[1., 4., 7., 10.], [2., 5., 8., 11.], [3., 6., 9., 12.]];
        assert_eq!(vulkan_transform(model), rows);
        assert_eq!(dxr_transform(model), rows.as_flattened());
        assert_eq!(
            metal_transform(model),
            [[1., 2., 3.], [4., 5., 6.], [7., 8., 9.], [10., 11., 12.]]
        );
    }
}
