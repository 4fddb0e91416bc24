// Draws `view`: a mesh, a path and sets of points, all relative to the aircraft's centre.
const LAYERS = {  // label, colour, point size in pixels (0 draws a line)
  path: ["Path", "#0072b2", 0],
  photos: ["Photos", "#56b4e9", 5],
  unseen: ["Unseen skin", "#e69f00", 4],
  unreachable: ["Unreachable skin", "#6a3d9a", 4],
  found: ["Found", "#009e73", 13],
  missed: ["Missed", "#d50000", 13],
  false: ["False findings", "#222222", 11],
};
const canvas = document.getElementById("view");
const gl = canvas.getContext("webgl2", {preserveDrawingBuffer: true});
if (gl) start();
else canvas.replaceWith("The 3D view needs WebGL 2, which this browser has turned off.");

function start() {
  const program = gl.createProgram();
  const sources = [
    [gl.VERTEX_SHADER, `
      in vec3 point; out vec3 local;
      uniform vec3 target, camera; uniform vec2 focal; uniform float size;
      void main() {
        float yaw = camera.x, pitch = camera.y;
        vec3 back = vec3(cos(pitch) * cos(yaw), cos(pitch) * sin(yaw), sin(pitch));
        vec3 right = vec3(-sin(yaw), cos(yaw), 0.);
        local = (point - target) * mat3(right, cross(back, right), -back) + vec3(0., 0., camera.z);
        float lifted = local.z - (size > 8. ? .3 : 0.);
        gl_Position = vec4(local.xy * focal, local.z * (1. - .04 * camera.z / lifted), local.z);
        gl_PointSize = size;
      }`],
    [gl.FRAGMENT_SHADER, `
      in vec3 local; out vec4 pixel; uniform vec3 colour; uniform float size;
      void main() {
        if (size > 0. && length(gl_PointCoord - .5) > .5) discard;
        vec3 normal = normalize(cross(dFdx(local), dFdy(local)));
        pixel = vec4(colour * (size < 0. ? .5 + .45 * abs(dot(normal, vec3(.3, -.5, .8))) : 1.), 1.);
      }`],
  ];
  for (const [kind, source] of sources) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, "#version 300 es\nprecision highp float;" + source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  gl.enableVertexAttribArray(0);
  const uniform = name => gl.getUniformLocation(program, name);

  function upload(base64, target = gl.ARRAY_BUFFER) {
    const bytes = Uint8Array.from(atob(base64), letter => letter.charCodeAt(0));
    const buffer = gl.createBuffer();
    gl.bindBuffer(target, buffer);
    gl.bufferData(target, bytes, gl.STATIC_DRAW);
    return {buffer, words: bytes.length / 4};
  }
  function select({buffer}, colour, size) {
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
    gl.uniform3fv(uniform("colour"), [1, 3, 5].map(i => parseInt(colour.slice(i, i + 2), 16) / 255));
    gl.uniform1f(uniform("size"), size * devicePixelRatio);
  }
  const vertices = upload(view.vertices), faces = upload(view.faces, gl.ELEMENT_ARRAY_BUFFER);
  const layers = Object.entries(LAYERS).filter(([name]) => name in view.layers).map(([name, [text, colour, size]]) => {
    const label = document.createElement("label");
    label.innerHTML = `<input type="checkbox" name="${name}" checked><span class="dot" style="background:${colour}"></span>${text}`;
    document.getElementById("layers").append(label, " ");
    label.onchange = draw;
    return {...upload(view.layers[name]), colour, size, box: label.firstChild};
  });

  const home = {yaw: 0.8, pitch: 0.45, range: 1.75 * view.radius, target: [0, 0, 0]};
  let camera = {...home};
  function draw() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    gl.viewport(0, 0, canvas.width, canvas.height);
    const scale = 2.7 * Math.min(canvas.height, canvas.width / 1.4);
    gl.uniform2f(uniform("focal"), scale / canvas.width, scale / canvas.height);
    gl.uniform3f(uniform("camera"), camera.yaw, camera.pitch, camera.range);
    gl.uniform3fv(uniform("target"), camera.target);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    select(vertices, "#ffffff", -1);
    gl.drawElements(gl.TRIANGLES, faces.words, gl.UNSIGNED_INT, 0);
    for (const layer of layers.filter(layer => layer.box.checked)) {
      select(layer, layer.colour, layer.size);
      gl.drawArrays(layer.size ? gl.POINTS : gl.LINE_STRIP, 0, layer.words / 3);
    }
  }
  function turn(across, up) {
    camera.yaw -= across;
    camera.pitch = Math.max(-1.55, Math.min(1.55, camera.pitch + up));
    draw();
  }
  canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = event => event.buttons && turn(event.movementX / 150, event.movementY / 150);
  canvas.onkeydown = event => {
    const step = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]}[event.key];
    if (step) { event.preventDefault(); turn(step[0] / 8, step[1] / 8); }
  };
  canvas.onwheel = event => {
    event.preventDefault();
    camera.range = Math.max(1, Math.min(8 * view.radius, camera.range * Math.exp(event.deltaY / 800)));
    draw();
  };
  canvas.ondblclick = () => { camera = {...home}; draw(); };
  for (const figure of document.querySelectorAll("figure[data-at]")) {
    figure.onclick = () => {
      camera.target = figure.dataset.at.split(",").map((value, i) => value - view.centre[i]);
      camera.range = 0.5 * view.radius;
      draw();
      canvas.scrollIntoView({behavior: "smooth", block: "center"});
    };
  }
  new ResizeObserver(draw).observe(canvas);
}
