// What the server sends and takes. `src/page/state.rs` and `src/page/drawing.rs` are the other side.

/** A column and a row of the image. */
type Point = [number, number];
type Colour = [number, number, number];

interface ImageInfo {
  name: string;
  width: number;
  height: number;
  /** Each band's name. */
  bands: (string | null)[];
  shownBands: number[];
  isEightBit: boolean;
  /** The map coordinates of the top left, top right and bottom left corners. */
  corners: [Point, Point, Point] | null;
  crs: string | null;
  pixelMetres: number | null;
}

interface JobInfo {
  images: ImageInfo[];
  labels: string[];
}

interface ClassInfo {
  /** What shapes and models call it. */
  key: string;
  name: string;
  colour: Colour;
  shapes: number;
}

interface Shape {
  id: number;
  class: string;
  /** A shape that was removed has none. */
  parts: ["point" | "line" | "polygon", Point[][]][];
}

interface Accuracy {
  classes: string[];
  /** A row for each true class, and a column for each predicted one. */
  confusion: number[][];
  range: [number, number] | null;
}

interface WrittenMap {
  path: string;
  classes: { name: string; colour: Colour; pixels: number; hectares: number | null }[];
}

type Export =
  | { stage: "training" | "cancelling" | "cancelled" }
  | { stage: "mapping"; percent: number }
  | { stage: "failed"; message: string }
  | { stage: "done"; model: string; maps: WrittenMap[]; commands: string[] };

interface State {
  /** Rises with any change, where `revision` rises only with a change of the drawing. */
  sequence: number;
  revision: number;
  image: number;
  /** The percentage of that image's overviews that are built. */
  overviews: number;
  classes: ClassInfo[];
  /** Only those that changed after the revision that was asked about. */
  shapes: Shape[];
  learning: "updating" | "settling" | "settled";
  model: { version: number; revision: number; classes: string[] } | null;
  accuracy: Accuracy | null;
  problem: string | null;
  warnings: string[];
  export: Export | null;
}

interface Stroke {
  image: number;
  points: Point[];
  /** A brush's radius. A polygon has none. */
  radius: number | null;
}

type Action =
  | { type: "paint"; stroke: Stroke; class: string }
  | { type: "erase"; stroke: Stroke }
  | { type: "addClass"; name: string }
  | { type: "changeClass"; class: string; name: string; colour: Colour }
  | { type: "removeClass"; class: string }
  | { type: "revert"; edit: number };

interface Place {
  image: number;
  row: number;
  col: number;
  reason: string;
}
