// The shapes that the node sends.

/**
 * @typedef {{id: string, name: string, role: string, members: number, events: number, digest: string, waiting: number, forks: number, behind: number, encrypted: boolean, unopened: number}} Group
 * @typedef {{events_bytes: number, expiring_bytes: number, blobs_bytes: number, total_bytes: number, free_bytes: number}} Storage
 * @typedef {{id: string, name: string, parent: string | null, this: boolean, revoked?: boolean}} Device
 * @typedef {{id: string, name: string, since_ms: number, seen_ms: number}} Browser
 * @typedef {object} Status
 * @property {string} id
 * @property {string} name
 * @property {string[] | null} addrs
 * @property {string} [privacy_relay]
 * @property {Group[]} groups
 * @property {Storage} storage
 * @property {{limit: number, bytes: number, files: number, missing: number, left_out: number}} [kept_files]
 * @property {string[]} warnings
 * @property {boolean} words_unsaved
 * @property {Device[]} devices
 * @property {Browser[]} browsers
 * @property {number} caught
 * @typedef {{id: string, name: string, role: string, warning?: string, devices: (Device & {last: Entry[], other_person?: string})[]}} Recovered
 * @typedef {{name: string, ok: boolean, detail: string, remedy: string}} Check
 *
 * @typedef {{id: string, name: string, role: string, person?: string}} Member
 * @typedef {Member & {devices?: {id: string, name: string}[], waits?: string}} Person
 * @typedef {{id: string, path: "direct" | "bridged" | "offline", via: string[], private?: boolean, browser?: boolean, web_url?: string, device?: string}} Peer
 * @typedef {{id: string, ticket?: string, issuer: string, uses: number, used: number, expires_ms: number, bridge?: boolean}} Invite
 * @typedef {{members: Member[], people: Person[], peers: Peer[], links: [string, string][], invites: Invite[], labels: Record<string, string>}} Mesh
 *
 * @typedef {{address: string, title: string}} Place
 * @typedef {Place & {mode: string, keep_ms: number, unread: number, private?: boolean, people?: Member[], with?: Member, maker?: Member, bound?: string[]}} Conversation
 * @typedef {Place & {id: string, order: string, author: string, byline: string, to?: string, time_ms: number, expires_ms?: number, text: string}} Excerpt
 * @typedef {Excerpt & {group: string}} Arrival
 * @typedef {{relay: string, prev: string, time_ms: number, verified: boolean}} Hop
 * @typedef {object} Entry
 * @property {string} id
 * @property {number} cursor
 * @property {string} order
 * @property {string} author
 * @property {string} author_name
 * @property {string} [author_label]
 * @property {string} [account]
 * @property {string} [account_name]
 * @property {string} kind
 * @property {number} time_ms
 * @property {number} [expires_ms]
 * @property {string} [text]
 * @property {string} [data]
 * @property {string} [blob]
 * @property {number} [size]
 * @property {boolean} compacted
 * @property {boolean} [deleted]
 * @property {boolean} [edited]
 * @property {string} [latest_text]
 * @property {string} [reply_to]
 * @property {Excerpt} [quote]
 * @property {boolean} [frame] whether it went as a frame of a live channel
 * @property {string} [summary] what its author did, if it is a change of members
 * @property {"local" | "gossip" | "sync"} via
 * @property {Hop[]} hops
 * @typedef {{at: string, cursor: number, ids: string[], changed: Entry[], more_before: boolean, more_after: boolean, unread: string[], unread_earlier: number}} View
 * @typedef {{conversation?: Conversation, delivered?: number, view?: View}} Timeline
 *
 * @typedef {"provisional" | "confirmed" | "unchecked" | "mismatched"} Standing
 * @typedef {object} Session
 * @property {string} id
 * @property {string} author
 * @property {string} address
 * @property {string} title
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
 * @typedef {{name: string, private?: boolean, participants: string[], status?: {mode: string, forwarder: string, legs: Leg[]}}} Call
 *
 * @typedef {{status?: Status, mesh?: Mesh, calls?: Call[], conversations?: Conversation[], cursor?: number, unread?: Record<string, number>, session?: Session, arrival?: Arrival}} News
 */

export {};
