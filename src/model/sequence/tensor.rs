//! Between candle's tensors and the rows that the custom operations work on.

use candle_core::{CpuStorage, Device, Layout, Result, Shape, Storage, Tensor, bail};

use super::row::Row;

pub fn rows<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [Row]> {
    let Some((start, end)) = layout.contiguous_offsets() else {
        bail!("a custom operation needs contiguous input")
    };
    Ok(storage.as_slice::<f32>()?[start..end].as_chunks().0)
}

/// Reads a tensor's rows in place.
pub fn with_rows<T>(tensor: &Tensor, read: impl FnOnce(&[Row]) -> Result<T>) -> Result<T> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else {
        bail!("a custom operation needs a tensor in main memory")
    };
    read(rows(storage, layout)?)
}

pub fn output(rows: Vec<Row>, shape: impl Into<Shape>) -> (CpuStorage, Shape) {
    (CpuStorage::F32(rows.into_flattened()), shape.into())
}

pub fn gradient_of(argument: &Tensor, rows: Vec<Row>) -> Result<Option<Tensor>> {
    Tensor::from_vec(rows.into_flattened(), argument.shape(), &Device::Cpu).map(Some)
}
