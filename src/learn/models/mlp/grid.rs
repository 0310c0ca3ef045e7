//! The f32 matrix that the kernels work on.

use std::slice::{ChunksExact, ChunksExactMut};

/// The f32 values in a cache line.
pub const LINE: usize = 16;

/// A row-major matrix that starts on a cache line, with rows padded by zeros to whole vectors.
pub struct Grid {
    storage: Vec<f32>,
    start: usize,
    height: usize,
    width: usize,
    stride: usize,
}

impl Grid {
    pub fn zeros(height: usize, width: usize, lanes: usize) -> Self {
        let stride = width.next_multiple_of(lanes);
        // Rows a large power of two apart would all compete for the same few sets of the cache.
        let stride = if stride.is_multiple_of(4 * LINE) { stride + LINE } else { stride };
        let storage = vec![0.0; height * stride + LINE];
        let start = storage.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        Self { storage, start, height, width, stride }
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The length of a row with its padding.
    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn values(&self) -> &[f32] {
        &self.storage[self.start..][..self.height * self.stride]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.height * self.stride]
    }

    pub fn rows(&self) -> ChunksExact<'_, f32> {
        self.values().chunks_exact(self.stride)
    }

    pub fn rows_mut(&mut self) -> ChunksExactMut<'_, f32> {
        let stride = self.stride;
        self.values_mut().chunks_exact_mut(stride)
    }
}
