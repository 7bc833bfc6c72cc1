// The types of the view models from view/view_model.py, widgets/field.py and widgets/question.py.
// Times are ns, and lengths CSS pixels.

/**
 * @typedef {{legend: string, fill: string, edge: string, text: string, pattern: string,
 *   glyph: string, brief: string, inset: number}} Style
 * @typedef {{paper: string, ink: string, muted: string, grid: string, host: string, gpu: string,
 *   styles: Record<string, Style>}} Theme
 * @typedef {{light: Theme, dark: Theme}} Themes
 *
 * @typedef {object} Row Bars as columns, sorted by time, none overlapping.
 * @property {"labels" | "timers" | "marks" | "overhead" | "calls" | "events" | "work" | "spans"} kind
 * @property {number | null} step The offset (see steps.js) of the step that each bar stands for, if any.
 * @property {number} top
 * @property {number} height
 * @property {Float64Array} start
 * @property {Float64Array} end
 * @property {Float64Array} style Indexes into a theme's styles.
 * @property {Float64Array} caption Indexes into the panel's captions. A timer's duration follows it.
 * @property {Float64Array} op
 *
 * @typedef {{name: string, note: string, side: string, top: number, height: number,
 *   active?: [start: number, end: number, y: number]}} Lane
 * @typedef {Record<"op" | "from_time" | "from_y" | "to_time" | "to_y", Float64Array>} Links
 * @typedef {Record<"call_start" | "call_time" | "on_gpu" | "start" | "time" | "overhead",
 *   Float64Array>} Ops
 * @typedef {{heading: string, name: string, meaning: string,
 *   uses: [string, string][], facts: [string, string][],
 *   place: string | null, code: string | null, verdict: [label: string, reason: string] | null,
 *   steps: [shaded: number, asked: number] | null}} Description
 * @typedef {{opening: string, continuation: string, ending: string, basis: string,
 *   held_up: boolean}} Sentence
 *
 * @typedef {object} ThreadDiagram In pixels. A role names a part's style.
 * @property {number} width
 * @property {number} height
 * @property {[role: string, x: number, y: number, width: number, height: number][]} boxes
 * @property {[role: string, x1: number, y1: number, x2: number, y2: number][]} lines
 * @property {[role: string, x: number, y: number, anchor: string, text: string][]} texts
 *
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} tone The style of its marker.
 * @property {boolean} is_race
 * @property {string} times
 * @property {string} opening The first sentence of its message.
 * @property {string} reasons The rest of it.
 * @property {string} fix
 * @property {[place: string, code: string][]} lines
 * @property {ThreadDiagram | null} diagram For a fault inside a kernel.
 * @property {Float64Array} steps The bars to highlight.
 * @property {[start: number, end: number] | null} focus The time to bring into view.
 * @property {[start: number, end: number, y: number, dx: number][]} spots Where its marker may stand.
 * @property {[start: number, end: number, y: number, height: number][]} culprits The sides of a race.
 * @property {{text: string, start: number, end: number, y: number, free: [number, number]}[]} names
 *   Those of its work, for bars too short to hold them. The row is empty between the `free` times.
 * @property {[fromTime: number, fromY: number, toTime: number, toY: number] | null} link
 *
 * @typedef {object} Panel One trace.
 * @property {string} title
 * @property {"given" | "edited" | "going-wrong"} role
 * @property {string[]} edits
 * @property {boolean} timed If not, its times only put the bars in order.
 * @property {string} origin
 * @property {string} badge
 * @property {string} provenance
 * @property {[label: string, value: string, meaning: string][]} summary
 * @property {string} overhead A sentence on the capture's own cost, if that matters.
 * @property {string[]} notes
 * @property {number} end
 * @property {number} height
 * @property {Lane[]} lanes
 * @property {number} idle How many of the last lanes hold no work, and fold away.
 * @property {Row[]} rows
 * @property {Links} launches
 * @property {Links} arrows
 * @property {Ops} ops
 * @property {string[][]} captions Each is a choice of wordings, the longest first.
 * @property {Record<"reading" | "start" | "end" | "is_estimate", Float64Array>} timers
 * @property {Finding[]} findings
 * @property {string} coverage
 * @property {string} coverageInFull Empty if it would add nothing.
 * @property {boolean} coverageLeads some work is unchecked, which is said before any finding
 * @property {Details} [details] Absent until they have arrived.
 *
 * @typedef {object} Details
 * @property {Record<keyof Description, {values: unknown[], index: Float64Array}>} words By
 *   operation, an index into the values.
 * @property {{count: Float64Array, back: Float64Array}} edges How many lead into each step, and for
 *   each edge in turn, from how many steps back.
 * @property {{back: Float64Array, said: Float64Array, sentences: Sentence[]}} chains By step.
 *
 * @typedef {object} TimelineView
 * @property {number} end
 * @property {Panel[]} panels
 * @property {Record<string, number | null>} legend By style, its bars' total time, or null if it
 *   can be told apart at any size.
 * @property {string[]} leadingStyles The legend's entries at first sight.
 * @property {string[]} leadingFigures The labels of the summary's figures at first sight.
 * @property {Themes} themes
 * @property {number} revision
 *
 * @typedef {{revision?: number, panels: Details[]}} TimelineDetails
 * @typedef {{offers: [row: string, label: string][], line: string | null, note: string}} Offered
 * @typedef {{panel: number, row: number, bar: number}} BarRef
 *
 * @typedef {{low: string, high: string, colours: number[][]}} Scale
 * @typedef {{caption: string, titles: string[], written: number | null, arrow: string,
 *   buffers: string[], error: string}} Step
 * @typedef {{rows: number, columns: number, solution: string, steps: Step[],
 *   scales: {value: Scale, error: Scale}, themes: Themes}} FieldView
 *
 * @typedef {{question: string, options: [option: string, why: string][], answer: string | number,
 *   shown: string, unit: string, within: number, explanation: string, themes: Themes}} QuestionView
 *
 * @typedef {{action: string, panel: number, revision: number, finding?: number,
 *   op?: number, offer?: number, wholeLine?: boolean,
 *   scope?: import("./breakdown_types.js").Scope}} Request
 * @typedef {[name: string, labels: string[]][]} Sliders
 * @typedef {{state: Record<string, unknown>, leads_to: Record<string, number>,
 *   breakdowns: Record<string, unknown>, offered?: Record<string, Offered>,
 *   offer_note?: string}} Scene
 * @typedef {{kind: string, scenes: [Scene, ...{deflated: DataView<ArrayBuffer>}[]], sliders?: Sliders,
 *   openings?: number[]}} Saved What course/site/saved_widgets.py keeps of a widget.
 *
 * @typedef {object} Model The part of anywidget's model that we use.
 * @property {(name: string) => any} get
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 * @property {(message: any, callbacks?: object) => void} send
 * @property {(message: Request) => boolean} [canAnswer] Only a saved page has it: a kernel answers all.
 * @property {any} [widget_manager] The notebook front end's, which a saved page lacks.
 * @property {(event: string, listener: (message: any) => void) => void} on
 * @property {(event: string, listener: (message: any) => void) => void} off
 */

export {};
