//! Random histories of edits, played on the planner with no GPU.
//!
//! A naive back end applies each plan to plain maps, and checks what a real one relies on.

use std::collections::{BTreeMap, VecDeque};

use glam::{Mat4, Vec3};
use proptest::{collection::vec, prelude::*};

use super::{
    GeomSig, GeomSlice, Model, RtDynamicMode, Visibility,
    budget::{Allowance, Work},
    changes::ChangeSet,
    choice::OVERDUE_FRAMES,
    compaction::Compaction,
    frame::{BuildMode, FramePlan, Instance, ScratchOffset, TlasWork},
    index::{GeometryIndex, Index, Row},
    inputs::{
        BlasKind, Capabilities, CompactionSupport, Contents, Draw, DrawList, Geometry, PoseSlot,
        SizeQueries, Sizes,
    },
    matrix::Aabb,
    planner::{Planner, PlannerSettings},
};
use crate::Result;

#[derive(Debug, Default)]
struct World {
    rows: BTreeMap<Row, (Draw, Model)>,
    /// Never freed, so that an index is one geometry for good.
    geometries: Vec<Geometry>,
}

impl DrawList for World {
    fn count(&self) -> u32 {
        self.rows.len() as u32
    }

    fn end(&self) -> u32 {
        self.rows.last_key_value().map_or(0, |(row, _)| row.get() + 1)
    }

    fn draw(&self, row: Row) -> Option<Draw> {
        Some(self.rows.get(&row)?.0)
    }

    fn model(&self, row: Row) -> &Model {
        &self.rows[&row].1
    }

    fn is_placed_on_gpu(&self, _: Row) -> bool {
        false
    }

    fn geometry(&self, index: GeometryIndex) -> &Geometry {
        &self.geometries[index.position()]
    }

    fn users(&self, index: GeometryIndex) -> (usize, impl Iterator<Item = Row>) {
        let users = || {
            self.rows
                .iter()
                .filter(move |(_, (draw, _))| draw.geometry == index)
                .map(|(&row, _)| row)
        };
        (users().count(), users())
    }
}

/// The GPU's side: what exists, and what each instance holds.
#[derive(Debug, Default)]
struct Device {
    /// Each with its bytes, and a number that is new for each BLAS.
    blases: BTreeMap<GeometryIndex, (u64, u64)>,
    created: u64,
    /// How far each BLAS that is built in parts has got.
    unfinished: BTreeMap<GeometryIndex, u32>,
    /// By TLAS index: the row, the instance, its BLAS's number and its transform.
    instances: BTreeMap<u32, (Row, Instance, u64, Model)>,
    capacity: u32,
    kept_scratch: u64,
    /// Bytes that go once the GPU has finished a frame.
    in_flight: VecDeque<(u64, u64)>,
    acquired: Vec<GeometryIndex>,
}

impl SizeQueries for Device {
    fn blas_sizes(&self, slice: &GeomSlice, _: BlasKind) -> Result<Sizes> {
        let triangles = u64::from(slice.triangles());
        Ok(Sizes {
            structure: 90 * triangles,
            build_scratch: 40 * triangles,
            refit_scratch: 8 * triangles,
            staging: 0,
        })
    }

    fn tlas_sizes(&self, capacity: u32) -> Result<Sizes> {
        let capacity = u64::from(capacity);
        Ok(Sizes {
            structure: 20 * capacity,
            build_scratch: 4 * capacity,
            refit_scratch: capacity,
            staging: 0,
        })
    }

    fn compacted_size(&self, _: usize, geometry: GeometryIndex) -> Result<u64> {
        Ok(self.blases[&geometry].0 * 3 / 4)
    }
}

impl Device {
    fn bytes(&self) -> u64 {
        let lasting =
            self.blases.values().map(|blas| blas.0).sum::<u64>() + 20 * u64::from(self.capacity);
        lasting + self.kept_scratch + self.in_flight.iter().map(|held| held.1).sum::<u64>()
    }

    fn is_built(&self, geometry: GeometryIndex) -> bool {
        self.blases.contains_key(&geometry) && !self.unfinished.contains_key(&geometry)
    }

    fn create(&mut self, geometry: GeometryIndex, bytes: u64) -> Option<u64> {
        self.created += 1;
        self.blases.insert(geometry, (bytes, self.created)).map(|old| old.0)
    }

    fn execute(&mut self, plan: &FramePlan, world: &World) {
        let without_transforms = |device: &Self| {
            let instances =
                device.instances.values().map(|&(row, instance, blas, _)| (row, instance, blas));
            (device.capacity, instances.collect::<Vec<_>>())
        };
        let (before, instances_before) = (without_transforms(self), self.instances.clone());
        self.acquired.extend(&plan.acquired);
        let mut freed = plan.scratch.transient + self.build_blases(plan);
        if plan.tlas.capacity != self.capacity {
            freed += 20 * u64::from(std::mem::replace(&mut self.capacity, plan.tlas.capacity));
        }
        if plan.scratch.kept != self.kept_scratch {
            freed += std::mem::replace(&mut self.kept_scratch, plan.scratch.kept);
        }
        assert!(plan.writes.iter().all(|write| !plan.retired.contains(&write.instance.geometry)));
        self.write_instances(plan, world);
        freed += plan
            .retired
            .iter()
            .map(|geometry| self.blases.remove(geometry).unwrap().0)
            .sum::<u64>();
        self.unfinished.retain(|geometry, _| !plan.retired.contains(geometry));
        self.acquired.retain(|geometry| !plan.released.contains(geometry));
        self.in_flight.push_back((plan.frame, freed));

        match plan.tlas_work {
            TlasWork::None => assert_eq!(self.instances, instances_before),
            TlasWork::Refit => assert_eq!(without_transforms(self), before, "the refit rule"),
            TlasWork::Rebuild => {}
        }
        assert!(
            self.instances.keys().copied().eq(0..plan.tlas.count)
                && plan.tlas.count <= self.capacity
        );
        for (_, instance, blas, model) in self.instances.values() {
            assert_eq!(self.blases[&instance.geometry].1, *blas, "an instance has a dead BLAS");
            assert!(self.is_built(instance.geometry));
            assert!(model.is_traceable() && instance.visibility != Visibility::Hidden);
        }
        assert!(self.blases.keys().all(|geometry| self.acquired.contains(geometry)));
    }

    /// Returns the bytes of the BLAS that were replaced.
    fn build_blases(&mut self, plan: &FramePlan) -> u64 {
        let freed = plan
            .compact
            .iter()
            .map(|&(geometry, bytes)| self.create(geometry, bytes).unwrap())
            .sum();
        let mut ends = [0, 0];
        for build in &plan.builds {
            if build.mode == BuildMode::Create {
                assert_eq!(self.create(build.geometry, build.sizes.structure), None);
            }
            assert_eq!(self.unfinished.remove(&build.geometry).unwrap_or(0), build.part[0]);
            self.unfinished
                .extend((!build.is_finished()).then_some((build.geometry, build.part[1])));
            assert_eq!(
                self.blases[&build.geometry].0,
                90 * u64::from(build.slice.triangles()),
                "a compacted BLAS is built"
            );
            let (end, offset) = match build.scratch {
                ScratchOffset::Kept(offset) => (&mut ends[0], offset),
                ScratchOffset::Transient(offset) => (&mut ends[1], offset),
            };
            assert!(
                offset >= std::mem::replace(end, offset + build.scratch_bytes()),
                "scratch overlaps"
            );
        }
        assert!(ends[0] <= plan.scratch.kept && ends[1] <= plan.scratch.transient);
        freed
    }

    fn write_instances(&mut self, plan: &FramePlan, world: &World) {
        for &row in &*plan.moves {
            let held = self.instances.values_mut().find(|held| held.0 == row);
            held.expect("only traced rows move").3 = *world.model(row);
        }
        for (at, write) in plan.writes.iter().enumerate() {
            let (row, instance) = (write.row, write.instance);
            assert!(
                plan.writes[..at]
                    .iter()
                    .all(|other| other.row != row && other.instance.index != instance.index)
            );
            self.instances.insert(
                instance.index.get(),
                (row, instance, self.blases[&instance.geometry].1, *world.model(row)),
            );
        }
        self.instances.split_off(&plan.tlas.count);
    }

    /// What a row traces. It is never two things.
    fn traced(&self, row: Row) -> Option<(Instance, Model)> {
        let mut found = self.instances.values().filter(|held| held.0 == row);
        let first = found.next().map(|held| (held.1, held.3));
        assert!(found.next().is_none(), "{row:?} is traced twice");
        first
    }
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Add { triangles: u32, copies: u32 },
    Clone,
    Remove,
    Slide(f32),
    Scale(f32),
    Show(Visibility),
    CutOut,
    Replace { triangles: u32, contents: Contents },
    Pose,
    Viewer(f32),
}

struct Game {
    planner: Planner,
    world: World,
    changes: ChangeSet,
    device: Device,
    settings: PlannerSettings,
    budget: Allowance,
}

impl Game {
    fn new(
        mode: RtDynamicMode,
        memory_cap: Option<u64>,
        (refits, least_part): (bool, Option<u32>),
        build_triangles: u64,
    ) -> Self {
        let capabilities = Capabilities {
            refits,
            keeps_scratch: refits,
            compaction: CompactionSupport::Full,
            least_part,
        };
        let settings = PlannerSettings {
            mode,
            memory_cap,
            compaction: Compaction::Always,
            capabilities,
            instance_limit: 1000,
        };
        let planner = Planner::new(settings, &Device::default()).unwrap();
        let device = Device { capacity: planner.tlas().capacity, ..Default::default() };
        let builds = Work { triangles: build_triangles, meshes: 3 };
        let budget = Allowance { builds, instances: 100, deform_triangles: build_triangles };
        Self {
            planner,
            world: World::default(),
            changes: ChangeSet::default(),
            device,
            settings,
            budget,
        }
    }

    /// Every third size is posed.
    fn geometry(&mut self, triangles: u32) -> GeometryIndex {
        let index = self.world.geometries.len() as u32;
        let sig =
            GeomSig { index_count: 3 * triangles, generation: index.into(), ..Default::default() };
        let (slice, bounds) =
            (GeomSlice { sig, vertex_count: 3 }, Aabb::between(Vec3::NEG_ONE, Vec3::ONE));
        let pose = (triangles % 3 == 1).then(PoseSlot::default);
        self.world.geometries.push(Geometry { slice, bounds, pose, contents: Contents::Intact });
        GeometryIndex::new(index)
    }

    fn spawn(&mut self, geometry: GeometryIndex, x: f32) -> Row {
        let row = (0..).map(Row::new).find(|row| !self.world.rows.contains_key(row)).unwrap();
        if self.world.count() < self.planner.instance_limit() {
            let draw = Draw { geometry, visibility: Visibility::All, flags: 0 };
            self.world.rows.insert(row, (draw, Model::new(Mat4::from_translation(Vec3::X * x))));
            self.changes.spawn(row);
        }
        row
    }

    fn edit(&mut self, edit: Edit, pick: usize) {
        let Some((&row, &(mut draw, mut model))) =
            self.world.rows.iter().nth(pick % self.world.rows.len().max(1))
        else {
            let geometry = self.geometry(5);
            self.spawn(geometry, 0.0);
            return;
        };
        let before = (draw, model);
        match edit {
            Edit::Add { triangles, copies } => {
                let geometry = self.geometry(triangles);
                (0..copies).for_each(|copy| _ = self.spawn(geometry, (pick as u32 + copy) as f32));
            }
            Edit::Clone => _ = self.spawn(draw.geometry, pick as f32),
            Edit::Remove => {
                let rows: Vec<_> = self.world.users(draw.geometry).1.take(pick + 1).collect();
                for row in rows {
                    self.world.rows.remove(&row);
                    self.changes.despawn(row);
                }
                return;
            }
            Edit::Slide(step) => model = model.with_translation(model.translation() + step),
            Edit::Scale(scale) => {
                model = Model::new(Mat4::from_scale(Vec3::splat(scale)))
                    .with_translation(model.translation())
            }
            Edit::Show(visibility) => draw.visibility = visibility,
            Edit::CutOut => draw.flags ^= 2,
            Edit::Replace { triangles, contents } => {
                return self.replace(draw.geometry, triangles, contents);
            }
            Edit::Pose => {
                if let Some(pose) = &mut self.world.geometries[draw.geometry.position()].pose {
                    *pose = self.planner.traced_pose(draw.geometry).map_or(*pose, PoseSlot::other);
                    self.changes.posed.insert(draw.geometry);
                }
            }
            Edit::Viewer(x) => self.changes.viewers.0 = vec![Vec3::X * x],
        }
        self.world.rows.insert(row, (draw, model));
        if model != before.1 {
            self.changes.record_move(row, &before.1, &model);
        }
        self.changes.edited.extend((draw != before.0).then_some(row));
    }

    fn replace(&mut self, old: GeometryIndex, triangles: u32, contents: Contents) {
        let new = self.geometry(triangles);
        self.world.geometries[old.position()].contents = contents;
        self.changes.contents_changed |= contents != Contents::Intact;
        for (&row, (draw, _)) in
            self.world.rows.iter_mut().filter(|(_, (draw, _))| draw.geometry == old)
        {
            draw.geometry = new;
            self.changes.edited.insert(row);
        }
    }

    /// The GPU has finished all but the last `latency` frames.
    fn frame(&mut self, latency: u64) {
        let Self { planner, world, changes, device, .. } = self;
        let finished = planner.frame().saturating_sub(latency);
        let finished = finished
            .max(device.in_flight.front().map_or(0, |held| held.0 - 1))
            .min(planner.frame());
        device.in_flight.retain(|held| held.0 > finished);
        let is_quiet = planner.is_quiet(changes, world.count());
        planner.begin_frame(finished);
        let traced_before: Vec<_> = world
            .rows
            .keys()
            .filter_map(|&row| Some((row, device.traced(row)?.0.geometry)))
            .collect();
        let plan = planner.plan(changes, world, device, self.budget).unwrap();
        assert!(!(is_quiet && plan.has_work()), "a quiet frame has work: {plan:?}");
        device.execute(&plan, world);
        assert_eq!(device.bytes(), planner.status().memory.total());
        assert!(device.bytes() <= self.settings.memory_cap.unwrap_or(u64::MAX), "over the cap");
        if plan.is_deferred {
            return;
        }

        assert!(
            device.instances.values().all(|held| world.draw(held.0).is_some()),
            "a removed row is traced"
        );
        for (row, old) in
            traced_before.into_iter().filter(|(row, _)| !changes.spawned.contains(*row))
        {
            let (draw, model) = world.rows[&row];
            let is_empty = world.geometry(draw.geometry).slice.triangles() == 0;
            let can_stand_in =
                device.is_built(old) && world.geometry(old).contents == Contents::Intact;
            if draw.visibility != Visibility::Hidden
                && model.is_traceable()
                && can_stand_in
                && !is_empty
            {
                assert!(
                    device.traced(row).is_some(),
                    "{row:?} shows neither its old geometry nor its new"
                );
            }
        }
        for (&row, &(draw, model)) in &world.rows {
            let Some((instance, traced)) = device.traced(row) else { continue };
            assert_eq!(
                (instance.visibility, instance.flags, traced),
                (draw.visibility, draw.flags, model)
            );
            assert!(instance.geometry == draw.geometry || !device.is_built(draw.geometry));
            assert!(
                instance.geometry == draw.geometry
                    || world.geometry(instance.geometry).contents == Contents::Intact
            );
        }
        changes.clear(world.end());
    }

    /// Runs frames with no edits until nothing waits, and checks that all that fits is traced.
    fn settle(&mut self) {
        for _ in 0..20 + 4 * self.world.geometries.len() {
            self.frame(2);
        }
        let status = self.planner.status();
        assert!(
            self.planner.is_complete(&self.changes) && status.pending_compactions == 0,
            "{status:?}"
        );
        assert!(status.shut_out == 0 || self.settings.memory_cap.is_some());
        for (&row, (draw, model)) in self.world.rows.iter().filter(|_| status.shut_out == 0) {
            let geometry = self.world.geometry(draw.geometry);
            let is_wanted = draw.visibility != Visibility::Hidden
                && model.is_traceable()
                && geometry.slice.triangles() > 0;
            assert_eq!(
                self.device.traced(row).map(|(instance, _)| instance.geometry),
                is_wanted.then_some(draw.geometry)
            );
            assert!(!is_wanted || self.planner.traced_pose(draw.geometry) == geometry.pose);
        }
    }
}

fn edit() -> impl Strategy<Value = Edit> {
    use {Contents::*, Visibility::*};
    let (triangles, contents) =
        (|| 0..120u32, prop::sample::select(&[Intact, Intact, Surrendered, Rewritten]));
    prop_oneof![
        6 => triangles().prop_map(|triangles| Edit::Add { triangles, copies: 1 }),
        1 => (triangles(), 2..200u32).prop_map(|(triangles, copies)| Edit::Add { triangles, copies }),
        2 => Just(Edit::Clone),
        5 => Just(Edit::Remove),
        6 => prop::sample::select(&[-0.25, 0.25, 30.0]).prop_map(Edit::Slide),
        4 => prop::sample::select(&[0.0, 1.0, 1.125]).prop_map(Edit::Scale),
        3 => prop::sample::select(&[Hidden, ShadowsOnly, All]).prop_map(Edit::Show),
        1 => Just(Edit::CutOut),
        4 => (triangles(), contents).prop_map(|(triangles, contents)| Edit::Replace { triangles, contents }),
        6 => Just(Edit::Pose),
        2 => (0.0..300f32).prop_map(Edit::Viewer),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..crate::seeded() })]

    #[test]
    fn every_history_keeps_the_planners_promises(
        mode in prop::sample::select(&[RtDynamicMode::Auto, RtDynamicMode::Auto, RtDynamicMode::Tlas, RtDynamicMode::Rebuild]),
        cap in prop::option::of(20_000..120_000u64),
        refits in prop::bool::weighted(0.7),
        least_part in prop::option::of(40..80u32),
        triangles in 0..300u64,
        frames in vec((vec((edit(), 0..300usize), 0..4), 0..4u64), 1..50),
    ) {
        let mut game = Game::new(mode, cap, (refits, least_part), triangles);
        for (edits, latency) in frames {
            edits.into_iter().for_each(|(edit, pick)| game.edit(edit, pick));
            game.frame(latency);
        }
        game.settle();

        for row in std::mem::take(&mut game.world.rows).into_keys() {
            game.changes.despawn(row);
        }
        game.settle();
        prop_assert!(game.device.blases.is_empty() && game.device.acquired.is_empty());
    }

    #[test]
    fn nothing_waits_for_ever_behind_what_churns(
        level in vec(1..400u32, 1..40),
        churning in vec(1..200u32, 1..4),
        budget in 0..300u64,
    ) {
        let mut game = Game::new(RtDynamicMode::Auto, None, (true, None), budget);
        let mut add = |triangles, x| {
            let geometry = game.geometry(triangles);
            game.spawn(geometry, x)
        };
        let far: Vec<_> = level.iter().map(|&triangles| add(triangles, 100.0)).collect();
        let near: Vec<_> = churning.iter().map(|&triangles| add(triangles, 0.0)).collect();
        for _ in 0..OVERDUE_FRAMES as usize + 2 * (far.len() + near.len() + 1) {
            for (row, &triangles) in near.iter().zip(&churning) {
                game.replace(game.world.rows[row].0.geometry, triangles, Contents::Intact);
            }
            game.frame(1);
        }
        prop_assert!(far.iter().chain(&near).all(|&row| game.device.traced(row).is_some()));
    }
}

#[test]
fn a_blas_that_stands_in_ranks_as_near_as_the_rows_that_show_it() {
    let mut game = Game::new(RtDynamicMode::Auto, Some(30_000), (true, None), 1000);
    let [coarse, fine, other] = [120, 999, 120].map(|triangles| game.geometry(triangles));
    let [near, _] = [0.0, 500.0].map(|x| game.spawn(coarse, x));
    game.settle();
    game.world.rows.get_mut(&near).unwrap().0.geometry = fine;
    game.changes.edited.insert(near);
    game.spawn(other, 50.0);
    game.settle();
    assert_eq!(game.device.traced(near).map(|(instance, _)| instance.geometry), Some(coarse));
}

#[test]
fn a_nudge_refits_and_an_edit_reuses_its_blas() {
    let mut game = Game::new(RtDynamicMode::Auto, None, (true, None), 1000);
    let totals = [Edit::Clone, Edit::Slide(0.25), Edit::CutOut, Edit::Clone].map(|edit| {
        game.edit(edit, 0);
        game.frame(0);
        let totals = game.planner.status().totals;
        (totals.tlas_builds, totals.tlas_refits, totals.blas_built, totals.blas_reused)
    });
    assert_eq!(totals, [(1, 0, 1, 0), (2, 1, 1, 0), (3, 1, 1, 1), (4, 1, 1, 2)]);
}
