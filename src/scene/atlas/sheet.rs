//! Packing levels of textures into the layers of one texture.

use glam::UVec2;
use guillotiere::{AllocId, AtlasAllocator, size2};

/// A sheet's layers are made large enough for about this many to hold it.
const USUAL_LAYERS: u64 = 32;

/// A rectangle of a sheet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub corner: UVec2,
    pub size: UVec2,
    pub layer: u32,
    id: AllocId,
}

pub(super) fn area(size: UVec2) -> u64 {
    size.as_u64vec2().element_product()
}

pub(super) struct Sheet {
    pub layer_size: UVec2,
    layers: Vec<AtlasAllocator>,
    /// Texels in use: now, and when it was made.
    used: u64,
    planned: u64,
}

impl std::fmt::Debug for Sheet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} layers of {}", self.layers.len(), self.layer_size)
    }
}

impl Sheet {
    /// An empty one that suits rectangles of these sizes, with no side over `most`.
    pub fn new(sizes: impl Iterator<Item = UVec2>, most: u32) -> Self {
        let (largest, planned) = sizes
            .fold((UVec2::ONE, 0), |(largest, sum), size| (largest.max(size), sum + area(size)));
        let side = (planned / USUAL_LAYERS).isqrt() as u32;
        let layer_size = largest.map(|largest| side.max(1).next_multiple_of(largest).min(most));
        let mut sheet = Self { layer_size, layers: Vec::new(), used: 0, planned };
        sheet.add_layers(1);
        sheet
    }

    pub fn layers(&self) -> u32 {
        self.layers.len() as u32
    }

    pub fn add_layers(&mut self, count: u32) {
        let size = size2(self.layer_size.x as i32, self.layer_size.y as i32);
        self.layers.extend((0..count).map(|_| AtlasAllocator::new(size)));
    }

    /// Whether most of what it was made for has gone.
    pub fn is_wasteful(&self) -> bool {
        self.used < self.planned / 4
    }

    pub fn allocate(&mut self, size: UVec2) -> Option<Place> {
        let (layer, found) = (0..).zip(&mut self.layers).find_map(|(layer, allocator)| {
            Some((layer, allocator.allocate(size2(size.x as i32, size.y as i32))?))
        })?;
        self.used += area(size);
        let corner = UVec2::new(found.rectangle.min.x as u32, found.rectangle.min.y as u32);
        Some(Place { corner, size, layer, id: found.id })
    }

    pub fn free(&mut self, place: Place) {
        self.used -= area(place.size);
        self.layers[place.layer as usize].deallocate(place.id);
    }
}
