//! Reservations, licenses, the topology and pings.

use proto::query::{LicenseInfo, ReservationInfo, ReservedPart, SwitchInfo, TopologyInfo};
use serde_json::{Value, json};

use super::{list, number, set};

pub fn reservations(reservations: &[ReservationInfo]) -> Value {
    let cores = |part: &ReservedPart| json!({"node": part.node, "core": part.cores});
    let reservation = |reservation: &ReservationInfo| {
        json!({
            "name": reservation.name,
            "start_time": set(reservation.start),
            "end_time": set(reservation.end),
            "node_list": reservation.nodelist,
            "node_count": reservation.nodes,
            "core_count": reservation.cores,
            "tres": reservation.tres,
            "features": reservation.features,
            "partition": reservation.partition,
            "flags": reservation.flags,
            "users": reservation.users,
            "groups": reservation.groups,
            "accounts": reservation.accounts,
            "licenses": reservation.licenses,
            "comment": reservation.comment,
            "qos": reservation.qos,
            "allowed_partitions": reservation.allowed_partitions,
            "core_specializations": reservation.parts.iter().map(cores).collect::<Value>(),
            "purge_completed": {"time": number(reservation.purge_after)},
            "max_start_delay": 0,
            "burst_buffer": "",
        })
    };
    list("reservations", reservations.iter().map(reservation))
}

pub fn licenses(licenses: &[LicenseInfo]) -> Value {
    let license = |license: &LicenseInfo| {
        json!({
            "LicenseName": license.name,
            "Total": license.total,
            "Used": license.used,
            "Free": license.total.saturating_sub(license.used),
            "Reserved": license.reserved,
            // These are for licenses that a server elsewhere counts, or that belong to some nodes.
            "Remote": false,
            "LastConsumed": 0,
            "LastDeficit": 0,
            "LastUpdate": 0,
            "Nodes": "",
        })
    };
    list("licenses", licenses.iter().map(license))
}

pub fn topology(topology: &TopologyInfo) -> Value {
    let switch = |own: &SwitchInfo| json!({"switch": own.name, "level": own.level, "nodes": own.nodelist, "children": own.switches});
    let block = |(name, nodes): &(String, String)| json!({"block": name, "nodes": nodes});
    json!({
        "switches": topology.switches.iter().map(switch).collect::<Value>(),
        "blocks": topology.blocks.iter().map(block).collect::<Value>(),
    })
}

/// How one controller answered.
pub struct Ping {
    pub host: String,
    pub role: String,
    pub is_up: bool,
    pub micros: u64,
}

impl Ping {
    /// The role of the controller at `place` among `count` SlurmctldHost lines.
    pub fn role(place: usize, count: usize) -> String {
        match (place, count) {
            (0, _) => "primary".to_owned(),
            (_, 2) => "backup".to_owned(),
            _ => format!("backup{place}"),
        }
    }
}

pub fn pings(pings: &[Ping]) -> Value {
    let ping = |ping: &Ping| {
        json!({
            "hostname": ping.host,
            "pinged": if ping.is_up { "UP" } else { "DOWN" },
            "responding": ping.is_up,
            "latency": ping.micros,
            "mode": ping.role,
            "primary": ping.role == "primary",
            "status": if ping.is_up { "No error" } else { proto::transport::UNREACHABLE },
        })
    };
    list("pings", pings.iter().map(ping))
}
