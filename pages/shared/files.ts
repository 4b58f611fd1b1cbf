const BLOB_KEPT_MS = 60_000;
const PHOTO_SIDE_MAX = 2048;
/** A smaller one is sent as it is. */
const PHOTO_BYTES_MIN = 500_000;
const JPEG_QUALITY = 0.85;

export function base64(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",").pop() ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function save(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_KEPT_MS);
}

/** A large photo as a smaller JPEG, turned upright. Any other file, or one that cannot be read, stays as it is. */
export async function shrunk(file: File): Promise<File> {
  if (!/^image\/(jpeg|png|webp|heic|avif)$/.test(file.type) || file.size < PHOTO_BYTES_MIN) return file;
  try {
    const picture = await createImageBitmap(file);
    const scale = Math.min(1, PHOTO_SIDE_MAX / Math.max(picture.width, picture.height));
    const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
    const pen = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
    // What is transparent would turn black.
    pen.fillStyle = "#fff";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
    const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
    const name = /\.jpe?g$/i.test(file.name) ? file.name : `${file.name.replace(/\.\w+$/, "")}.jpg`;
    return blob.size < file.size ? new File([blob], name, { type: blob.type }) : file;
  } catch {
    return file;
  }
}

/** Office programs copy text together with a picture of it. */
export const pastedFiles = ({ clipboardData: data }: ClipboardEvent): File[] =>
  data?.getData("text/plain") ? [] : [...(data?.files ?? [])];

/** The handlers that let an element take dropped files. */
export const takesDrops = (take: (files: File[]) => void) => ({
  onDragOver: (event: DragEvent) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
  onDrop(event: DragEvent) {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  },
});
