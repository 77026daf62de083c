// The shapes that the node sends.

/**
 * @typedef {{id: string, name: string, role: string, members: number, events: number, digest: string, waiting: number, forks: number, behind: number, encrypted: boolean, unopened: number}} Group
 * @typedef {{events_bytes: number, expiring_bytes: number, blobs_bytes: number, total_bytes: number, free_bytes: number}} Storage
 * @typedef {{id: string, name: string, addrs: string[] | null, privacy_relay?: string, groups: Group[], storage: Storage, warnings: string[]}} Status
 * @typedef {{name: string, ok: boolean, detail: string, remedy: string}} Check
 *
 * @typedef {{id: string, name: string, role: string, person?: string}} Member
 * @typedef {Member & {devices?: {id: string, name: string}[], waits?: string}} Person
 * @typedef {{id: string, path: "direct" | "bridged" | "offline", via: string[], private?: boolean, device?: string}} Peer
 * @typedef {{id: string, ticket?: string, issuer: string, uses: number, used: number, expires_ms: number, bridge?: boolean}} Invite
 * @typedef {{members: Member[], people: Person[], peers: Peer[], links: [string, string][], invites: Invite[], labels: Record<string, string>}} Mesh
 *
 * @typedef {{name: string, mode: string, keep_ms: number, messages: number, last: number}} Channel
 * @typedef {{relay: string, prev: string, time_ms: number, verified: boolean}} Hop
 * @typedef {object} Entry
 * @property {string} id
 * @property {number} cursor
 * @property {string} author
 * @property {string} author_name
 * @property {string} [author_label]
 * @property {string} kind
 * @property {number} time_ms
 * @property {number} [expires_ms]
 * @property {string} [text]
 * @property {string} [data]
 * @property {string} [blob]
 * @property {number} [size]
 * @property {boolean} compacted
 * @property {boolean} [retracted]
 * @property {"local" | "gossip" | "sync"} via
 * @property {Hop[]} hops
 * @typedef {{entries: Entry[], after: number, up_to: number}} Page
 *
 * @typedef {"provisional" | "confirmed" | "unchecked" | "mismatched"} Standing
 * @typedef {object} Session
 * @property {string} id
 * @property {string} author
 * @property {string} channel
 * @property {{index: number, text: string, standing: Standing}[]} frames
 * @property {{index: number, count: number, root: string, standing: Standing}[]} checkpoints
 * @property {number} received
 * @property {number} confirmed
 * @property {number} missed
 * @property {boolean} contradicted
 * @property {boolean} closed
 * @property {boolean} clean
 *
 * @typedef {{peer: string, path: string, via: string[], sent: number, received: number, lost: number}} Leg
 * @typedef {{name: string, participants: string[], status?: {mode: string, forwarder: string, legs: Leg[]}}} Call
 *
 * @typedef {{status?: Status, mesh?: Mesh, calls?: Call[], history?: {channels: Channel[], complete: boolean}, session?: Session}} News
 */

export {};
