title: Photographs that come with scikit-image; what the quick scale trains on
licence: as in scikit-image
size: [192, 160]
order: listed
splits:
  train: [coffee, cat, rocket, coins, moon, brick, retina, motorcycle]
  test: [camera, astronaut]
files:
  - {package: skimage, path: data/coffee.png, subject: coffee}
  - {package: skimage, path: data/chelsea.png, subject: cat}
  - {package: skimage, path: data/rocket.jpg, subject: rocket}
  - {package: skimage, path: data/coins.png, subject: coins}
  - {package: skimage, path: data/moon.png, subject: moon}
  - {package: skimage, path: data/brick.png, subject: brick}
  - {package: skimage, path: data/retina.jpg, subject: retina}
  - {package: skimage, path: data/motorcycle_left.png, subject: motorcycle}
  - {package: skimage, path: data/camera.png, subject: camera}
  - {package: skimage, path: data/astronaut.png, subject: astronaut}
