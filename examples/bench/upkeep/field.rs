//! The workload: 64 small height fields, instanced over a square grid.

use glam::{Mat4, Quat, Vec3, vec3};

use crate::host::shape::{Random, Shape};

const MESHES: usize = 64;
const NEW_MESHES: usize = 4;
/// New meshes stay for two frames, in cells past the grid's last.
const SPARE_CELLS: usize = 2 * NEW_MESHES;
/// Cells a frame.
const DRIVING_SPEED: f32 = 0.05;

pub enum Edit {
    Move {
        cell: u32,
        model: Mat4,
    },
    /// Removes the cell's instance and adds another. `shape` replaces the mesh in slot `mesh`.
    Respawn {
        cell: u32,
        mesh: u16,
        model: Mat4,
        shape: Option<Box<Shape>>,
    },
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub position: Vec3,
    /// The slot of its mesh.
    pub mesh: usize,
}

pub struct Field {
    pub cells: Vec<Cell>,
    /// The seed of the mesh in each slot.
    pub seeds: Vec<usize>,
    /// A permutation of the grid's cells, for sampling without repeats.
    order: Vec<usize>,
    side: usize,
    next_seed: usize,
    pub random: Random,
}

impl Cell {
    /// It turns by as many radians as it is high.
    pub fn model(&self) -> Mat4 {
        Mat4::from_rotation_translation(Quat::from_rotation_y(self.position.y), self.position)
    }
}

pub fn height(seed: usize, x: f32, z: f32) -> f32 {
    0.1 * (7.0 * x + 5.0 * z + seed as f32).sin()
}

pub fn height_field(seed: usize) -> Shape {
    Shape::grid([16, 16], |uv| vec3(uv.x, height(seed, uv.x, uv.y), uv.y))
}

impl Field {
    pub fn new(count: usize) -> Self {
        let mut field = Self {
            cells: Vec::new(),
            seeds: (0..MESHES + SPARE_CELLS).collect(),
            order: (0..count).collect(),
            side: (count as f64).sqrt().ceil() as usize,
            next_seed: MESHES + SPARE_CELLS,
            random: Random(1),
        };
        for cell in 0..count + SPARE_CELLS {
            let position = vec3((cell % field.side) as f32, 0.0, (cell / field.side) as f32);
            field.cells.push(Cell {
                position,
                mesh: cell.checked_sub(count).map_or(cell % MESHES, |spare| MESHES + spare),
            });
            field.lift(cell);
        }
        field
    }

    fn lift(&mut self, cell: usize) -> Mat4 {
        self.cells[cell].position.y = self.random.between(0.0, 0.5);
        self.cells[cell].model()
    }

    fn pick(&mut self, count: usize) -> Vec<usize> {
        for at in 0..count {
            let other = at + self.random.below(self.order.len() - at);
            self.order.swap(at, other);
        }
        self.order[..count].to_vec()
    }

    /// One frame's edits, made ahead so that making them is not timed.
    pub fn change(&mut self, workload: &str) -> Vec<Edit> {
        let count = self.order.len();
        let moved = match workload {
            "move_one" => self.pick(1),
            "move_1pct" => self.pick(count / 100),
            "move_all" | "move_all_bulk" | "move_all_gpu" => (0..count).collect(),
            "drive" => return self.drive(),
            "churn_1pct" => return self.churn(),
            _ => Vec::new(),
        };
        moved
            .into_iter()
            .map(|cell| Edit::Move { cell: cell as u32, model: self.lift(cell) })
            .collect()
    }

    /// Every tenth instance travels on, each its own way, and one in a thousand teleports.
    fn drive(&mut self) -> Vec<Edit> {
        let (count, side) = (self.order.len(), self.side as f32);
        let (teleporting, driving) = (self.pick(count / 1000), (0..count).step_by(10));
        for &cell in &teleporting {
            self.cells[cell].position =
                self.random.vector(0.0, side).with_y(self.cells[cell].position.y);
        }
        for cell in driving.clone() {
            self.cells[cell].position +=
                Quat::from_rotation_y(cell as f32) * Vec3::X * DRIVING_SPEED;
        }
        let moved = teleporting.into_iter().chain(driving);
        moved.map(|cell| Edit::Move { cell: cell as u32, model: self.lift(cell) }).collect()
    }

    fn churn(&mut self) -> Vec<Edit> {
        let count = self.order.len();
        let spares =
            (0..NEW_MESHES).map(|k| count + (self.next_seed + k) % SPARE_CELLS).collect::<Vec<_>>();
        let cells = self.pick(count / 100).into_iter().chain(spares);
        let respawn = |cell: usize| {
            let mesh = self.cells[cell].mesh;
            let shape = (cell >= count).then(|| {
                self.seeds[mesh] = self.next_seed;
                self.next_seed += 1;
                Box::new(height_field(self.seeds[mesh]))
            });
            Edit::Respawn { cell: cell as u32, mesh: mesh as u16, model: self.lift(cell), shape }
        };
        cells.map(respawn).collect()
    }
}
