//! What a reservation has of its nodes.

use proto::query::ReservedPart;
use select_tres::{Bits, DeviceShare, NodeShare};
use trestle_core::Reservation;
use trestle_core::accounts::{Tres, TresName};

use super::access::View;

#[derive(Default)]
pub(super) struct Parts {
    pub lines: Vec<ReservedPart>,
    pub tres: Tres,
    pub cores: u64,
}

impl Parts {
    pub fn of(view: &View, reservation: &Reservation) -> Self {
        let mut all = Self::default();
        for (name, part) in reservation.parts() {
            let node = view.snapshot.nodes.id_of(name).and_then(|id| view.snapshot.cluster.node(id));
            let Some(spec) = node.map(|node| node.spec()) else { continue };
            let cores: Bits = part.cpus.iter().map(|cpu| cpu / spec.hardware.threads_per_core.max(1)).collect();
            all.cores += u64::from(cores.len());
            all.tres.add_all(&Tres::of(part.cpus.len().into(), part.memory_mb, 0));
            let mut share = NodeShare::default();
            for &place in &part.devices {
                let Some(device) = spec.inventory.devices.get(place as usize) else { continue };
                all.tres.add(TresName::gres(&device.name, None), 1);
                if let Some(kind) = &device.kind {
                    all.tres.add(TresName::gres(&device.name, Some(kind)), 1);
                }
                let name = device.name.as_str().into();
                let kind = device.kind.as_deref().map(Into::into);
                share.devices.push(DeviceShare {
                    device: place,
                    name,
                    kind,
                    units: 1,
                    capacity: 1,
                    ..Default::default()
                });
            }
            let gres = share.describe_gres(&spec.inventory);
            all.lines.push(ReservedPart {
                node: name.to_string(),
                cores: conf::units::format_indexes(cores.iter()),
                gres,
            });
        }
        all
    }
}
